"""`read_table` against `pandas.read_csv`: `python -m benchmarks.tables [megabytes]`.

Each read has a new process, and the best of three counts. Memory is how far the read raises that
process's peak resident size, which also counts what pandas' parser allocates in C. `read_table`
gets no options. pandas is told the separator and decimal mark, and leaves dates and prices as text.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from tinygrad_edu.tables import read_table

TO_GERMAN = str.maketrans(".,", ",.")


def numbers(rows, random):
    return pd.DataFrame(random.normal(50, 30, (rows, 10)).round(4)).add_prefix("x")


def mixed(rows, random):
    moments = pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(3e8, size=rows), "s")
    return pd.DataFrame(
        {
            "id": np.arange(rows),
            "day": moments.normalize(),
            "town": random.choice(["Oslo", "Lima", "Pune", "Paris, Texas"], rows),
            "rooms": random.integers(1, 9, rows),
            "area": random.uniform(20, 300, rows).round(1),
            "score": np.where(random.random(rows) < 0.05, np.nan, random.normal(size=rows)),
            "price": random.uniform(1e3, 1e6, rows).round(2),
        }
    )


def names_and_times(rows, random):
    """Two columns of text in which no cell comes twice."""
    table = mixed(rows, random)
    table["day"] += pd.to_timedelta(random.integers(86_400, size=rows), "s")
    table["town"] = random.integers(97, 123, (rows, 12), np.uint8).view("S12")[:, 0].astype(str)
    return table


def untidy(rows, random):
    table = mixed(rows, random)
    table["day"] = table["day"].dt.strftime("%d.%m.%Y")
    table["price"] = [f"{price:,.2f} €".translate(TO_GERMAN) for price in table["price"]]
    return table


# Each file, how pandas writes and reads it, and the most times pandas' time and memory to allow.
FILES = {
    "clean, numbers only": (numbers, {}, 6, 3),
    "clean, with levels, dates and gaps": (mixed, {}, 6, 3),
    "clean, with names and timestamps": (names_and_times, {}, 6, 3),
    "decimal commas, currency signs and dates": (untidy, {"sep": ";", "decimal": ","}, None, None),
}


def write(path, make, options, megabytes):
    random = np.random.default_rng(0)
    row_size = len(make(1000, random).to_csv(index=False, **options).encode()) / 1000
    make(int(megabytes * 1e6 / row_size), random).to_csv(path, index=False, **options)


def peak_megabytes():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / 1e6 if sys.platform == "darwin" else peak * 1024 / 1e6


def measure(read, path, options):
    before, start = peak_megabytes(), time.perf_counter()
    table = read(path, **options)
    seconds, memory = time.perf_counter() - start, peak_megabytes() - before
    return seconds, memory, *table.shape, table.select_dtypes(["number", "datetime"]).shape[1]


def in_new_process(function, *arguments):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(function, arguments)


def main():
    megabytes = float(sys.argv[1]) if len(sys.argv) > 1 else 25
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (make, options, *targets) in FILES.items():
            in_new_process(write, path, make, options, megabytes)
            reads = (read_table, path, {}), (pd.read_csv, path, options)
            runs = [[in_new_process(measure, *read) for read in reads] for _ in range(3)]
            ours, theirs = np.min(runs, axis=0)
            assert (ours[2:4] == theirs[2:4]).all(), "The rows or columns differ."
            assert ours[4] >= ours[3] - 1, "Only the towns should be left as text."
            print(f"{name}, {path.stat().st_size / 1e6:.1f} MB")
            for i, (what, unit) in enumerate([("time", "s"), ("memory", "MB")]):
                target = f" (target: at most {targets[i]})" if targets[i] else ""
                print(
                    f"  {what}: {ours[i]:.2f} {unit} against {theirs[i]:.2f}, "
                    f"{ours[i] / theirs[i]:.1f} times pandas'{target}"
                )


if __name__ == "__main__":
    main()
