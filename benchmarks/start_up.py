"""The cost of importing the package, and ten million epochs of the height regression."""

import statistics
import subprocess
import sys
import time

from .ours import compiled
from .workloads import WORKLOADS


def import_seconds(module):
    code = f"from time import perf_counter as now; t = now(); import {module}; print(now() - t)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main():
    ratios = sorted(import_seconds("tinygrad_edu") / import_seconds("numpy") for _ in range(15))
    print(
        f"import tinygrad_edu takes {statistics.median(ratios):.2f} "
        f"({ratios[0]:.2f} to {ratios[-1]:.2f}) times import numpy"
    )
    train, params = compiled(WORKLOADS[0], "native", in_one_call=True)
    start = time.perf_counter()
    train(10_000_000)
    elapsed, (m, c) = time.perf_counter() - start, params()
    print(f"10,000,000 native epochs, compiling too: {elapsed:.2f} s, m = {m:.2f}, c = {c:.2f}")


if __name__ == "__main__":
    main()
