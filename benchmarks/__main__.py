"""Run every benchmark, each in a process of its own: `python -m benchmarks`."""

import subprocess
import sys

NAMES = (
    "steps", "calls", "start_up", "regression", "tables", "picture_scaling", "worksheets",
    "features", "playground", "hand_ins", "layers", "nets", "defaults", "advice", "marking",
)  # fmt: skip

for name in NAMES:
    print(f"\n## {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"{__package__}.{name}"], check=True)
