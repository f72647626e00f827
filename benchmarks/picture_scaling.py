"""How the cost of a folded picture grows with the graph.

    python -m benchmarks.picture_scaling            seconds from tg.draw to the finished SVG
    python -m benchmarks.picture_scaling --counts   Python calls, which no other load disturbs

Beside each is the ratio to a graph of a tenth the size, and to one backward pass of the same graph.
"""

import argparse
import cProfile
import pstats
import random
import timeit

import tinygrad_edu as tg

SIZES = (1_000, 10_000, 100_000)


def chain(nodes):
    w, x = tg.Value(0.9, name="w"), tg.Value(1, name="x")
    for _ in range(nodes // 3):
        x = tg.tanh(w * x + 0.1)
    return x


def summed_rows(nodes):
    m, c = tg.Value(2, name="m"), tg.Value(1, name="c")
    return sum((m * i + c - 1) ** 2 for i in range(nodes // 5))


def module_calls(nodes):
    cell, state = tg.nn.Linear(2, 2, activation="tanh"), tg.Tensor([1.0, 0.0])
    for _ in range(nodes // 3):
        state = cell(state)
    return state.sum()


def no_pattern(nodes):
    rng = random.Random(0)
    made = [tg.Value(rng.random()) for _ in range(10)]
    for _ in range(nodes):
        made.append(rng.choice([tg.maximum, tg.minimum])(made[-1], rng.choice(made)))
    return made[-1]


def seconds(job):
    return min(timeit.repeat(job, "import gc; gc.enable()", repeat=3, number=1))


def calls(job):
    with cProfile.Profile() as profile:
        job()
    return pstats.Stats(profile).total_calls


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--counts", action="store_true", help="count calls instead of timing")
    measure, style = (calls, ",") if parser.parse_args().counts else (seconds, ".2f")
    tg.draw(tg.Value(1) * 2).svg()  # so that no import is measured
    print(f"{'graph':14}{'nodes':>8}{measure.__name__:>12}{'growth':>8}{'÷ backward':>12}")
    for build in (chain, summed_rows, module_calls, no_pattern):
        smaller = None
        for size in SIZES:
            root = build(size)
            cost = measure(lambda root=root: tg.draw(root).svg())
            growth = f"{cost / smaller:.1f}×" if smaller else ""
            ratio = cost / measure(root.backward)
            print(f"{build.__name__:14}{size:>8,}{cost:>12{style}}{growth:>8}{ratio:>11.1f}×")
            smaller = cost


if __name__ == "__main__":
    main()
