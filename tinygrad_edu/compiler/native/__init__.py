"""The native back end: lower a program to a few primitives, and compile them with LLVM.

lowering.py    every op, written in the primitives
positions.py   indexing with arrays, likewise
formulas.py    elementwise primitives, fused into one formula
loops.py       a formula over strided arrays
tape.py        a large graph of scalars, as data for a small interpreter
products.py    small matrix products
blas.py        large ones
schedule.py    the order of the work, and what is fused
memory.py      where each value lives
codegen.py     puts all of those together
llvm.py        LLVM's assembly language, and its compiler
kernel.py      the call from Python, and the loop over training steps
"""

from .kernel import NativeKernel

__all__ = ["NativeKernel"]
