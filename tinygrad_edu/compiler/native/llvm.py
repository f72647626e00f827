"""Write LLVM's assembly language, and compile it."""

import itertools
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

try:
    from llvmlite import binding
except ImportError as error:
    raise ImportError(
        'backend="native" needs llvmlite. Install it with `pip install llvmlite`, '
        'or use backend="numpy".'
    ) from error

# Do not vectorise a loop around another: LLVM would, with slow scattered loads, once it has
# unrolled the inner one.
_OUTER_LOOP = """
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 1}
"""


@cache
def type_of(dtype: np.dtype[Any]) -> str:
    """A number's type in a register. In memory, a bool takes a whole byte."""
    if dtype.kind == "f":
        return {4: "float", 8: "double"}[dtype.itemsize]
    return "i1" if dtype.kind == "b" else f"i{8 * dtype.itemsize}"


@cache
def vector_bytes() -> int:
    """The size of a vector register, or of two on a processor with short ones."""
    return 64 if binding.get_host_cpu_features().get("avx512f") else 32


def constant(number: Any) -> str:
    if number.dtype.kind == "f":  # as bits, which covers NaN and infinity and loses no digit
        return "0x" + struct.pack(">d", number).hex()
    return str(int(number))


class Function:
    """The body of one function. Each method returns the name of the register with its result."""

    def __init__(self, declarations: set[str]) -> None:
        self.declarations = declarations
        self.lines: list[str] = []
        self._count = itertools.count()
        self._latest_loop = ""

    def label(self) -> str:
        return f"b{next(self._count)}"

    def do(self, *lines: str) -> None:
        self.lines += lines

    def let(self, instruction: str) -> str:
        name = f"%v{next(self._count)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def variable(self, kind: str) -> str:
        """The address of a local variable. Declared first, so that LLVM keeps it in registers."""
        name = f"%v{next(self._count)}"
        self.lines.insert(0, f"{name} = alloca {kind}")
        return name

    def at(self, pointer: str, index: Any, size: int) -> str:
        """The address `index` items of `size` bytes past `pointer`."""
        if index == 0 or size == 0:
            return pointer
        if size < 0:
            index, size = self.let(f"sub i64 0, {index}"), -size
        return self.let(f"getelementptr inbounds [{size} x i8], ptr {pointer}, i64 {index}")

    def load(self, address: str, dtype: np.dtype[Any]) -> str:
        if dtype.kind == "b":
            return self.let(f"icmp ne i8 {self.let(f'load i8, ptr {address}')}, 0")
        return self.let(f"load {type_of(dtype)}, ptr {address}, align 1")

    def store(self, value: str, address: str, dtype: np.dtype[Any]) -> None:
        if dtype.kind == "b":
            self.do(f"store i8 {self.let(f'zext i1 {value} to i8')}, ptr {address}")
        else:
            self.do(f"store {type_of(dtype)} {value}, ptr {address}, align 1")

    @contextmanager
    def loop(self, count: Any) -> Iterator[str]:
        """Repeat the block `count` times, which is at least once. Gives the counter."""
        n = self.label()
        self.do(f"br label %{n}.start", f"{n}.start:", f"br label %{n}.body", f"{n}.body:")
        counter = self.let(f"phi i64 [0, %{n}.start], [%{n}.next, %{n}.again]")
        self._latest_loop = n
        yield counter
        hint = "" if self._latest_loop == n else ", !llvm.loop !0"  # see _OUTER_LOOP
        self.do(f"br label %{n}.again", f"{n}.again:", f"%{n}.next = add nuw nsw i64 {counter}, 1")
        more = self.let(f"icmp slt i64 %{n}.next, {count}")
        self.do(f"br i1 {more}, label %{n}.body, label %{n}.end{hint}", f"{n}.end:")

    def return_if(self, condition: str, result: str) -> None:
        n = self.label()
        self.do(f"br i1 {condition}, label %{n}.yes, label %{n}.no")
        self.do(f"{n}.yes:", f"ret {result}", f"{n}.no:")

    def define(self, header: str, result: str) -> str:
        return "\n".join([f"define {header} {{", *self.lines, f"ret {result}", "}"])


def compile_module(assembly: str) -> Any:
    """Machine code for this processor. It lives as long as the returned engine does."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        jit=True,
    )
    module = binding.parse_assembly(assembly + _OUTER_LOOP)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = True
    passes = binding.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
