"""Write LLVM's assembly language, and compile it."""

import itertools
import struct
from collections.abc import Iterator, Sequence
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
binding.check_jit_execution()  # some systems let no program run code that it has written

_BYTE = np.dtype(np.uint8)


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


class Function:
    """The body of one function. Each method returns the name of the register with its result.

    A register holds `lanes` numbers side by side, and one instruction works on them all.
    """

    def __init__(self, declarations: set[str], lanes: int = 1) -> None:
        self.declarations = declarations
        self.lanes = lanes
        self.lines: list[str] = []
        self.variables: list[str] = []  # declared first, so that LLVM keeps them in registers
        self._count = itertools.count()

    def type(self, dtype: np.dtype[Any]) -> str:
        return type_of(dtype) if self.lanes == 1 else f"<{self.lanes} x {type_of(dtype)}>"

    def constant(self, number: Any) -> str:
        """A NumPy scalar. A float is given by its bits, which covers NaN and loses no digit."""
        is_float = number.dtype.kind == "f"
        text = "0x" + struct.pack(">d", number).hex() if is_float else str(int(number))
        return text if self.lanes == 1 else f"splat ({type_of(number.dtype)} {text})"

    def label(self) -> str:
        return f"b{next(self._count)}"

    def do(self, *lines: str) -> None:
        self.lines += lines

    def let(self, instruction: str) -> str:
        name = f"%v{next(self._count)}"
        self.lines.append(f"{name} = {instruction}")
        return name

    def at(self, pointer: str, index: Any, size: int) -> str:
        """The address `index` items of `size` bytes past `pointer`."""
        if index == 0 or size == 0:
            return pointer
        if isinstance(index, int):
            index, size = index * size, 1
        elif size < 0:
            index, size = self.let(f"sub i64 0, {index}"), -size
        return self.let(f"getelementptr inbounds [{size} x i8], ptr {pointer}, i64 {index}")

    def record(self, table: str, index: int | str, fields: int) -> list[str]:
        """Load row `index` of a table of int64 with that many columns."""
        row = self.at(table, index, fields * 8)
        return [self.let(f"load i64, ptr {self.at(row, k, 8)}") for k in range(fields)]

    def call(self, function: str, kind: str, *arguments: str) -> str:
        """A function from outside, whose arguments and result are all of one type."""
        types = ", ".join([kind] * len(arguments))
        self.declarations.add(f"declare {kind} @{function}({types})")
        return self.let(f"call {kind} @{function}({', '.join(f'{kind} {x}' for x in arguments)})")

    def intrinsic(self, name: str, dtype: np.dtype[Any], *arguments: str) -> str:
        """One of the functions of floats that LLVM has built in."""
        vector = f"v{self.lanes}" if self.lanes > 1 else ""
        return self.call(f"llvm.{name}.{vector}f{8 * dtype.itemsize}", self.type(dtype), *arguments)

    def shuffle(self, kind: str, a: str, b: str, picks: Sequence[int]) -> str:
        """A vector of the chosen lanes, counting through `a` and on into `b`."""
        mask = f"<{len(picks)} x i32> <{', '.join(f'i32 {i}' for i in picks)}>"
        return self.let(f"shufflevector {kind} {a}, {kind} {b}, {mask}")

    def spread(self, value: str, number: str) -> str:
        """One number of type `number`, in every lane."""
        if self.lanes == 1:
            return value
        kind = f"<{self.lanes} x {number}>"
        first = self.let(f"insertelement {kind} poison, {number} {value}, i32 0")
        return self.shuffle(kind, first, "poison", [0] * self.lanes)

    def load(self, address: str, dtype: np.dtype[Any], stride: int = 0) -> str:
        """A number for each lane, each `stride` bytes after the last."""
        if dtype.kind == "b":
            stored = self.load(address, _BYTE, stride)
            return self.let(f"icmp ne {self.type(_BYTE)} {stored}, zeroinitializer")
        kind, number, n = self.type(dtype), type_of(dtype), self.lanes
        if n == 1 or stride == 0:
            return self.spread(self.let(f"load {number}, ptr {address}, align 1"), number)
        if stride == dtype.itemsize:
            return self.let(f"load {kind}, ptr {address}, align 1")
        if stride == 2 * dtype.itemsize:  # every other one, from two vectors that share a number
            starts = address, self.at(address, n - 1, dtype.itemsize)
            a, b = (self.load(start, dtype, dtype.itemsize) for start in starts)
            return self.shuffle(kind, a, b, [i + (i >= n) for i in range(0, 2 * n, 2)])
        vector = "poison"
        for i in range(n):
            one = self.let(f"load {number}, ptr {self.at(address, i, stride)}, align 1")
            vector = self.let(f"insertelement {kind} {vector}, {number} {one}, i32 {i}")
        return vector

    def store(self, value: str, address: str, dtype: np.dtype[Any], stride: int = 0) -> None:
        kind = self.type(dtype)
        if dtype.kind == "b":
            widened = self.let(f"zext {kind} {value} to {self.type(_BYTE)}")
            self.store(widened, address, _BYTE, stride)
        elif self.lanes == 1 or stride == dtype.itemsize:
            self.do(f"store {kind} {value}, ptr {address}, align 1")
        else:
            for i in range(self.lanes):
                one = self.let(f"extractelement {kind} {value}, i32 {i}")
                self.do(f"store {type_of(dtype)} {one}, ptr {self.at(address, i, stride)}, align 1")

    @contextmanager
    def with_lanes(self, lanes: int) -> Iterator[None]:
        before, self.lanes = self.lanes, lanes
        yield
        self.lanes = before

    @contextmanager
    def loop(self, count: int | str) -> Iterator[int | str]:
        """Repeat the block `count` times, which is at least once. Gives the counter."""
        if count == 1:
            yield 0
            return
        n = self.label()
        self.do(f"br label %{n}.start", f"{n}.start:", f"br label %{n}.body", f"{n}.body:")
        counter = self.let(f"phi i64 [0, %{n}.start], [%{n}.next, %{n}.again]")
        yield counter
        self.do(f"br label %{n}.again", f"{n}.again:", f"%{n}.next = add nuw nsw i64 {counter}, 1")
        more = self.let(f"icmp slt i64 %{n}.next, {count}")
        self.do(f"br i1 {more}, label %{n}.body, label %{n}.end", f"{n}.end:")

    @contextmanager
    def pieces(self, length: int, size: int) -> Iterator[tuple[int | str, int | str]]:
        """Cover `length` in pieces of `size`. Gives each one's start, and how much of it is old.

        The last piece is moved back to fit, so one body serves them all, and none reads too far.
        """
        with self.loop(-(-length // size)) as i:
            start = i and self.let(f"mul nuw nsw i64 {i}, {size}")
            if length % size:
                moved = self.call("llvm.smin.i64", "i64", str(start), str(length - size))
                yield moved, self.let(f"sub i64 {start}, {moved}")
            else:
                yield start, 0

    def return_if(self, condition: str, result: str) -> None:
        n = self.label()
        self.do(f"br i1 {condition}, label %{n}.yes, label %{n}.no")
        self.do(f"{n}.yes:", f"ret {result}", f"{n}.no:")

    def define(self, header: str, result: str) -> str:
        body = "\n".join([*self.variables, *self.lines])
        return f"define {header} {{\n{body}\nret {result}\n}}"


class Variable:
    """A register that a loop can change."""

    def __init__(self, f: Function, dtype: np.dtype[Any], start: str) -> None:
        self.f, self.kind, self.address = f, f.type(dtype), f"%{f.label()}"
        f.variables.append(f"{self.address} = alloca {self.kind}")
        self.set(start)

    def get(self) -> str:
        return self.f.let(f"load {self.kind}, ptr {self.address}")

    def set(self, value: str) -> None:
        self.f.do(f"store {self.kind} {value}, ptr {self.address}")


def compile_module(assembly: str) -> Any:
    """Machine code for this processor. It lives as long as the returned engine does."""
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    machine = binding.Target.from_default_triple().create_target_machine(
        cpu=binding.get_host_cpu_name(),
        features=binding.get_host_cpu_features().flatten(),
        jit=True,
    )
    module = binding.parse_assembly(assembly)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The code is vectorised already, so LLVM's slow search for ways to do that is left out.
    passes = binding.create_new_module_pass_manager()
    passes.add_sroa_pass()  # keeps variables in registers
    tuning = binding.create_pipeline_tuning_options(speed_level=2)
    passes.run(module, binding.create_pass_builder(machine, tuning))
    engine = binding.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return engine
