"""Compile a function: follow one call of it, and replay the graph without the engine.

function.py, step.py   `jit` and `jit_step`
versions.py            when a trace may be reused: start here
arguments.py           which arguments become inputs of the program
meaning.py             whether a tensor can stand in for each of them
survey.py              all that the function reads as it runs (with watching.py and known.py)
conditions.py          the quick test, at each call, that none of that has changed
trace.py, program.py   from one call to a graph with inputs and outputs
exact.py               tidying that graph, without changing a value
numpy_backend.py       the graph as NumPy source
native/                the graph as machine code
"""

from .function import jit
from .step import jit_step
from .versions import NotCompiledWarning, has_native_code

__all__ = ["NotCompiledWarning", "has_native_code", "jit", "jit_step"]
