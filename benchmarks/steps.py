"""Training steps beside every peer.

    python -m benchmarks.steps [neuron small wide scalar tanh letter rnn gpt conv]

The last five are in course_nets.py. For other sizes, pass --width, --rows and --length.

All contestants must reach the same parameters before any is timed. They then take turns, each in a
process of its own, and run a block of consecutive steps. Each ratio is the median over the rounds.
The time of the first two calls is that of compiling: we trace the second call too.
"""

import argparse
import gc
import statistics
import time
from contextlib import ExitStack
from functools import partial

import numpy as np

from . import course_nets, ours, peers
from .timing import apart, seconds
from .workloads import WORKLOADS, resized

ROUNDS, BLOCK_SECONDS, FEWEST_STEPS = 9, 0.2, 4
OURS = {
    "eager": ours.eager,
    "numpy": partial(ours.compiled, backend="numpy"),
    "native": partial(ours.compiled, backend="native"),
    "native run": partial(ours.compiled, backend="native", in_one_call=True),
}
ARRAY_PEERS = {
    "hand-written": peers.by_hand,
    "PyTorch": peers.pytorch,
    "autograd": peers.hips_autograd,
    "jax.jit": peers.jax_jit,
    "lax.scan": partial(peers.jax_jit, scan=True),
}
COURSE_PEERS = {"PyTorch": course_nets.pytorch, "jax.jit": course_nets.jax_jit}
SCALAR_PEERS = {"micrograd": peers.karpathy_micrograd}
COMPILERS = {
    name: (OURS | ARRAY_PEERS)[name]
    for name in ("numpy", "native", "native run", "jax.jit", "lax.scan")
}


def check_agreement(work, reached):
    """Each has taken the same few steps. Compare how far they moved, not where they are."""
    tolerance = 1e-3 if work.params[0].dtype == np.float32 else 1e-9
    # Adam scales up the rounding error in a gradient that is nearly 0, so there no single number
    # decides, but the length of the whole move.
    order = 2 if work.name in course_nets.SIZES else np.inf
    start = np.concatenate([np.ravel(p) for p in work.params])
    moves = {
        name: np.concatenate([np.ravel(p) for p in params]) - start
        for name, params in reached.items()
    }
    for name, move in moves.items():
        gap = np.linalg.norm(move - moves["eager"], order) / np.linalg.norm(moves["eager"], order)
        if not gap < tolerance:
            raise SystemExit(f"{work.name}: {name} differs from the engine by {gap:.1e}.")


def prepared(name, make, work):
    if name in COMPILERS:  # load it, so that `work` is not charged for that
        COMPILERS[name](WORKLOADS[1])[0](1)
    return make(work)


def first_steps(contestant):
    """The time of the first two, and the parameters after the third."""
    train, params = contestant
    first_calls = seconds(train, 1) + seconds(train, 1)
    train(1)
    return first_calls, [np.asarray(p) for p in params()]


def block_size(contestant):
    train, steps = contestant[0], FEWEST_STEPS
    gc.collect()
    gc.freeze()  # the imported libraries would otherwise slow every full collection
    train(steps)
    while seconds(train, steps) < BLOCK_SECONDS / 2:
        steps *= 2
        train(steps)  # lax.scan compiles anew for each length
    return steps


def time_per_step(contestant, steps):
    time.sleep(0.15)  # another's idle threads spin for a while
    return seconds(contestant[0], steps) / steps


def report(work, rounds):
    peer_makers = SCALAR_PEERS if work.name == "scalar" else ARRAY_PEERS
    peer_makers = COURSE_PEERS if work.name in course_nets.SIZES else peer_makers
    asks, first_calls, reached = {}, {}, {}
    with ExitStack() as stack:
        for name, make in (OURS | peer_makers).items():
            asks[name] = stack.enter_context(apart(partial(prepared, name, make, work)))
            first_calls[name], reached[name] = asks[name](first_steps)
        check_agreement(work, reached)
        blocks = {name: ask(block_size) for name, ask in asks.items()}
        times = {name: [] for name in asks}
        for _ in range(rounds):
            for name, ask in asks.items():
                times[name].append(ask(time_per_step, blocks[name]))

    print(f"\n{work.name}: times as fast as the peer, median (least to most)\n")
    print("| | µs a step | first two calls |", *(f"{peer} |" for peer in peer_makers))
    print("|---" * (3 + len(peer_makers)) + "|")
    for name, own in times.items():
        cells = [
            name,
            _short(statistics.median(own) * 1e6),
            f"{_short(first_calls[name] * 1e3)} ms",
        ]
        for peer in peer_makers:
            ratios = sorted(np.divide(times[peer], own))
            low, middle, high = map(_short, (ratios[0], statistics.median(ratios), ratios[-1]))
            cells.append(f"{middle} ({low} to {high})" if name in OURS else "")
        print("|", " | ".join(cells), "|", flush=True)


def _short(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def main():
    parser = argparse.ArgumentParser(description="Time training steps beside every peer.")
    parser.add_argument("names", nargs="*", help="the workloads to run; all, if none is named")
    for size in ("width", "rows", "length"):
        parser.add_argument(f"--{size}", type=int)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    asked = parser.parse_args()
    plain = {work.name: work for work in WORKLOADS}
    if unknown := set(asked.names) - {*plain, *course_nets.SIZES}:
        parser.error(f"There is no workload called {unknown.pop()}.")
    for name in asked.names or [*plain, *course_nets.SIZES]:
        if name in plain:
            report(resized(plain[name], asked.width, asked.rows), asked.rounds)
        else:
            width, rows, length = course_nets.SIZES[name]
            sizes = asked.width or width, asked.rows or rows, asked.length or length
            report(course_nets.CourseNet(name, *sizes), asked.rounds)


if __name__ == "__main__":
    main()
