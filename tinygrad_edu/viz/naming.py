"""A name for every node and module in a picture, and no name twice."""

import re
from collections import Counter
from collections.abc import Mapping

from ..engine import Tensor
from ..nn import Module, Sequential
from ..text import LONGEST_NAME, UniqueNames, printable
from ..variable_names import names_in_use, variables_holding

_NAME_FOR_DATA = re.compile(r"x\d+")  # we make up no x2 for a user who has another x2
Naming = Mapping[Tensor, str]
Hosts = Mapping[Tensor, Tensor]


def gradient_of(node: Tensor) -> list[Tensor]:
    """In a gradient graph, the nodes whose gradient `node` is. An addition gives several one."""
    return getattr(node, "gradient_of", []) if node.context.backward else []


def derivative(top: str, bottom: str) -> str:
    return "/".join(f"∂({name})" if name.startswith("∂") else f"∂{name}" for name in (top, bottom))


def is_ours(module: Module) -> bool:
    """Whether its `forward` is one of this package's."""
    return getattr(type(module).forward, "__module__", "").startswith("tinygrad_edu.")


def is_one_layer(module: Module | None) -> bool:
    """A layer of ours, such as LSTM, whose insides are of less interest than the net round it."""
    return module is not None and is_ours(module) and not isinstance(module, Sequential)


class Names:
    """`names[node]` is the user's name where there is one, and otherwise a short one such as v3.

    given: the user's names.
    usual: those that a textbook would use, such as z2.
    hosts: for each node that has no name of its own, the node whose name it shares.
    """

    def __init__(
        self, nodes: list[Tensor], root: Tensor, given: Naming, usual: Naming, hosts: Hosts
    ) -> None:
        self._names: dict[Tensor, str] = {}
        self._hosts = hosts
        self._unique = UniqueNames()
        self.aliases: dict[Tensor, list[str]] = {}  # the further names of a shared gradient
        self._titles: dict[int, str] = {}
        paths = self._name_modules(nodes)

        self.given = {hosts.get(x, x): given[x] for x in reversed(nodes) if x in given}
        is_loss = root.requires_grad and root.size == 1 and not root.context.backward
        root = hosts.get(root, root)
        # The seed of a backward pass is the gradient of its loss.
        seeds = {x: gradient_of(x)[0] for x in nodes if x.op is None and gradient_of(x)}
        self.losses = dict.fromkeys([root] * is_loss + list(seeds.values()))
        for x in [root, *self.losses]:
            variable = "" if x.name else self.given.get(x, "")
            if variable == "loss" or (x in self.losses and variable.endswith("]")):
                del self.given[x]  # L, as in a textbook, is better than loss or losses[99]
        wanted = {x: name for x in nodes if (name := self.given.get(x) or x.name)}
        uses = Counter(wanted.values())
        wanted |= {x: paths[x] for x in nodes if x in paths and uses[wanted.get(x, "")] != 1}
        for node in sorted(wanted, key=lambda x: (x not in self.given, x.order)):
            if node.name or not gradient_of(node):  # ∂L/∂m says more than a variable can
                self._names[node] = self._new(wanted[node])

        for loss in self.losses:
            if loss not in self._names and not loss.context.backward:
                self._names[loss] = self._new("L")
        for node, name in usual.items():
            if node not in self._names and node is not root:
                is_free = name not in self._unique.taken
                self._names[node] = self._new(name) if is_free else self._unique.numbered(name[0])
        self._unique.taken.update(filter(_NAME_FOR_DATA.fullmatch, names_in_use()))
        loss = root
        for node in nodes:
            loss = seeds.get(node, loss)
            if node not in self._names and node not in hosts:
                self._names[node] = self._invented(node, root, loss)

    def __getitem__(self, node: Tensor) -> str:
        return self._names[self._hosts.get(node, node)]

    def title(self, module: Module) -> str:
        """Such as "layers.0: Linear"."""
        return self._titles.get(id(module)) or printable(type(module).__name__)

    def _invented(self, node: Tensor, root: Tensor, loss: Tensor) -> str:
        targets = [x for x in gradient_of(node) if x in self._names]
        if targets and loss in self._names:
            targets.sort(key=lambda x: (x is not loss, x.op is not None))
            first, *others = (derivative(self[loss], self[x]) for x in targets)
            self.aliases[node] = others
            return self._new(first, longest=2 * LONGEST_NAME + 3)
        if node.context.backward:
            return self._unique.numbered("g")
        if node is root:
            return self._new("out")
        return self._unique.numbered("v" if node.op else "w" if node.requires_grad else "x")

    def _name_modules(self, nodes: list[Tensor]) -> dict[Tensor, str]:
        """Give the modules their titles, and return the path of each parameter."""
        called = {id(m): m for node in nodes for m in node.context.modules[:1]}
        inner = {id(m) for outer in called.values() for m in [*outer.named_modules().values()][1:]}
        outermost = [module for key, module in called.items() if key not in inner]
        kinds = Counter(type(module).__name__ for module in outermost)
        variables = variables_holding(outermost) if len(outermost) > 1 else {}
        paths: dict[Tensor, str] = {}
        for outer in outermost:
            kind = type(outer).__name__
            variable = variables.get(id(outer))
            label = variable or (self._unique.numbered(kind) if kinds[kind] > 1 else kind)
            for path, module in outer.named_modules().items():
                known_as = path or variable
                title = f"{known_as}: {type(module).__name__}" if known_as else label
                self._titles.setdefault(id(module), printable(title))
            for path, parameter in outer.named_parameters().items():
                paths.setdefault(parameter, f"{label}.{path}" if len(outermost) > 1 else path)
        return paths

    def _new(self, wanted: str, longest: int = LONGEST_NAME) -> str:
        return self._unique.new(printable(wanted, longest))
