"""Contestants take turns, each in a process of its own. A ratio is the median over the rounds."""

import multiprocessing
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import numpy as np

ROUNDS, AGREEMENT = 9, 1e-6


@contextmanager
def apart(make):
    """`make()` in a process of its own, with its own threads, heap and garbage.

    Gives `ask(function, *args)`, which runs `function(what_was_made, *args)` there.
    """
    ours, theirs = multiprocessing.Pipe()

    def serve():
        made = make()
        while True:
            function, args = theirs.recv()
            theirs.send(function(made, *args))

    def ask(function, *args):
        ours.send((function, args))
        return ours.recv()

    process = multiprocessing.get_context("fork").Process(target=serve)  # jobs are closures
    process.start()
    theirs.close()  # so that `ask` fails, and does not wait, if the process dies
    try:
        yield ask
    finally:
        process.kill()
        process.join()


def take_turns(jobs, rounds=ROUNDS):
    """The result of each job, and its time in each round."""
    with ExitStack() as stack:
        asks = [stack.enter_context(apart(lambda job=job: job)) for job in jobs]
        results = [ask(_result) for ask in asks]
        return results, np.transpose([[ask(seconds_alone) for ask in asks] for _ in range(rounds)])


def _result(job):
    return np.asarray(job())


def seconds(job, *args):
    start = time.perf_counter()
    job(*args)
    return time.perf_counter() - start


def seconds_alone(job, *args):
    """Once the last contestant's threads have gone idle. A short job is repeated, and averaged."""
    time.sleep(0.15)
    times = [seconds(job, *args)]
    while sum(times) < 0.05:
        times.append(seconds(job, *args))
    return np.mean(times)


def spread_of(ratios):
    return f"{np.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def race(title, jobs, *args, agreement=AGREEMENT, rounds=ROUNDS):
    """Each job gives an array, and the first is ours. A time counts only if the arrays agree."""
    print(title, flush=True)
    results, times = take_turns([partial(job, *args) for job in jobs.values()], rounds)
    for name, result, own in zip(jobs, results, times, strict=True):
        gap = abs(result - results[0]).max() / abs(results[0]).max()
        if not gap < agreement:
            raise SystemExit(f"The results of {name} differ by {gap:.1e}.")
        ratio = spread_of(own / times[0])
        print(f"  {name:16} {np.median(own):8.5f} s  {ratio} × ours, differs by {gap:.0e}")
