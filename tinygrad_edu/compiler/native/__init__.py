"""The native back end: lower a program to a few primitives, and compile them with LLVM.

lowering.py    every op, written in the primitives
positions.py   picking rows with arrays, likewise
formulas.py    elementwise primitives, fused into one formula
elementary.py  exp, log and tanh, for several numbers at once
loops.py       a formula over strided arrays, a vector at a time
tape.py        a large graph of scalars, as data for a few short loops
products.py    matrix products
schedule.py    the order of the work, and what is fused
memory.py      where each value lives
codegen.py     puts all of those together
module.py      the functions of one program, and views of its arrays
llvm.py        LLVM's assembly language, and its compiler
kernel.py      the call from Python, and the loop over training steps
"""

from .kernel import NativeKernel

__all__ = ["NativeKernel"]
