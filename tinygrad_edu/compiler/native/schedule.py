"""The order of the work, and which nodes are fused into others and never stored."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from ...engine import Tensor, ops
from ..program import Program
from .formulas import ELEMENTWISE
from .lowering import REDUCTIONS, VIEWS

_SCALARS_FOR_A_TAPE = 300
_DEEPEST_FORMULA = 20

_ELEMENTWISE = {ops.BUILT_IN[name] for name in ELEMENTWISE}
_REDUCTIONS = {ops.BUILT_IN[name] for name in REDUCTIONS}


def schedule(program: Program) -> tuple[list[Any], set[Tensor]]:
    """The tasks in order, and the fused nodes.

    A task is a node, or a list of nodes for a tape.
    """
    nodes = program.nodes
    scalars = {node for node in nodes if node.op in _ELEMENTWISE and not node.output.shape}
    taped = len(scalars) >= _SCALARS_FOR_A_TAPE
    stages = _stages(nodes, scalars) if taped else dict.fromkeys(nodes, 0)
    fused = _fused(program, stages)
    by_stage = defaultdict(list)
    for node, stage in stages.items():
        if node not in fused:
            by_stage[stage].append(node)
    tasks: list[Any] = []
    for stage, stored in sorted(by_stage.items()):
        tasks += [stored] if stage % 2 and len(stored) > 10 else stored
    return tasks, fused


def last_reads(tasks: list[Any], fused: set[Tensor], outputs: list[Tensor]) -> dict[Tensor, int]:
    """The last task that needs each node. Those that only their own tape reads are left out."""
    last = dict.fromkeys(outputs, len(tasks))
    for time, task in reversed(list(enumerate(tasks))):
        nodes, until = task, time
        if not isinstance(task, list):
            nodes, needed_until = [task], last.setdefault(task, time)
            if ops.built_in_name(task.op) in VIEWS:  # whoever reads a view reads its input
                until = needed_until
        for x in set(_read_by(nodes, fused)).difference(nodes):
            last[x] = max(until, last.get(x, 0))
    return last


def _read_by(nodes: Iterable[Tensor], fused: set[Tensor]) -> list[Any]:
    """What they read from memory: their inputs or, where those are fused, the inputs of those."""
    inputs = [x for node in nodes for x in node.inputs]
    for x in inputs:  # which grows as we go
        if x in fused:
            inputs += x.inputs
    return [x for x in inputs if x not in fused]


def _stages(nodes: list[Tensor], scalars: set[Tensor]) -> dict[Tensor, int]:
    """Scalar work goes in odd stages and the rest in even ones, each as early as it can."""
    stages: dict[Tensor, int] = {}
    latest_draw = 0
    for node in nodes:
        stage = max((stages.get(x, 0) for x in node.inputs), default=0)
        stage += stage % 2 != (node in scalars)
        if node.op and node.op.random:  # draws keep their order
            stage = latest_draw = max(stage, latest_draw)
        stages[node] = stage
    return stages


def _fused(program: Program, stages: dict[Tensor, int]) -> set[Tensor]:
    """Elementwise nodes that just one other reads, and that reads each element just once."""
    only_reader: dict[Any, Tensor | None] = dict.fromkeys(program.outputs)
    for node in program.nodes:
        for x in node.inputs:
            only_reader[x] = None if x in only_reader else node
    depths: dict[Tensor, int] = {}
    for node in program.nodes:
        reader = only_reader.get(node)
        if reader is None or node.op not in _ELEMENTWISE or stages[node] % 2:
            continue  # a tape wants few kinds of formula, so nothing on one is fused
        depth = 1 + max(depths.get(x, 0) for x in node.inputs)
        same_loop = reader.op in _ELEMENTWISE and reader.shape == node.shape
        if reader.op in _REDUCTIONS or (same_loop and depth < _DEEPEST_FORMULA):
            depths[node] = depth
    return set(depths)
