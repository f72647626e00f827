"""The arithmetic of one backward step: upstream × local slope = contribution, term by term."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from ...engine import Array, Tensor, backpropagate, changed, fit_to_input, summed_axes
from ...symbolic.intervals import Interval, hull, rounded, share
from ...symbolic.slopes import local_slope
from ...text import format_array, format_number, printable
from ..explain.blackboard import ends
from ..explain.chain_rule import EXACT, MASKED
from ..graph.named_formulas import formula_of, gradient_name, rule_lines
from ..graph.scene import UPSTREAM
from ..recording import Recording
from .inspector import Labels, grids
from .markup import Html, join, table, tag

MOST_LINES = 8  # of a table of terms or of a sum
BY_HAND = 64  # numbers in an input, beyond which the quiz gives the local slopes


class Working:
    """Each line of the table is a place in the op's result, with its two factors there.

    Where each number of the source has a line of its own, the table shows the first few numbers.
    Otherwise it shows the lines that add up to the source's first number.
    """

    def __init__(self, recording: Recording, node: Tensor, position: int) -> None:
        step = recording.steps[node, position]
        self.recording, self.step, self.node = recording, step, step.node
        self.source = recording.sources[node][position]
        self.is_sum = not (self.node.op.elementwise and self.node.shape == self.source.shape)
        self.is_simple = self.node.op.elementwise or not (self.node.shape or self.source.shape)
        found = self._slopes() if self.source.size and self.node.size else None
        nothing: Array = np.zeros(0, int)
        self.places, self.local = found or (nothing, nothing)
        self.upstream = self._at_places(step.upstream)
        self.products = self.upstream * self.local
        self.was_undefined = not np.isfinite(self.products).all()
        if len(self.places) and not self.is_sum:
            self.products = np.ravel(step.contribution)
        elif np.isfinite(step.contribution).all():  # a `where` masked out any NaN here
            self.products = np.where(np.isfinite(self.products), self.products, 0)
        # What adds up to the first number of the contribution.
        self.terms = self.products if found and self.is_sum else np.ravel(step.contribution)[:1]

    def _slopes(self) -> tuple[Array, Array] | None:
        """The places, counted through the flattened result, and the local slope at each."""
        node, position = self.node, self.step.position
        if self.is_simple:
            slopes = np.broadcast_to(local_slope(node, position), node.shape)
            axes = summed_axes(node.shape, self.source.shape) if self.is_sum else range(node.ndim)
            copies = tuple(slice(None) if axis in axes else 0 for axis in range(node.ndim))
            places = np.arange(node.size).reshape(node.shape)[copies].ravel()
            return places, slopes.ravel()[places]
        # A rule is linear in the upstream gradient. So the slope of its first number, in each
        # number of that gradient, is the local slope that we want.
        with changed(tracking=True):
            upstream = Tensor(np.ones_like(node.output), requires_grad=True)
            forward_pass = node.output, node.input_values, node.options
            try:
                sent = node.op.differentiate(position, upstream, *forward_pass)
            except (TypeError, AttributeError):  # a user's rule may work on arrays only
                if node.op.built_in:
                    raise
                sent = None
            if not isinstance(sent, Tensor):
                return None
            first = fit_to_input(sent, node, position).reshape(-1)[0]
        slopes = np.ravel(backpropagate(first, np.ones_like(first.value)).get(upstream, 0))
        places = np.flatnonzero(slopes) if slopes.any() else np.zeros(1, int)
        return places, slopes[places]

    def _at_places(self, array: Array) -> Array:
        return np.broadcast_to(array, self.node.shape).ravel()[self.places]

    @cached_property
    def allowed(self) -> Interval:
        """What the quiz's terms can come to, worked from the numbers as the card gives them."""
        node, position = self.node, self.step.position
        count = len(self.terms) if len(self.terms) <= MOST_LINES else 1
        record = [node.output, *node.input_values[: len(node.shown_inputs)]]
        upstream = as_seen(self.upstream[:count])
        if not len(self.places):
            return hull(self.terms[0])
        if node.op.elementwise:
            seen = [as_seen(self._at_places(x)[:count]) for x in record]
            return share(node, position, upstream, seen).map(np.sum)
        if self.given and count == len(self.terms) and not (node.op.linear or node.op.product):
            sent = share(node, position, as_seen(self.step.upstream), [*map(as_seen, record)])
            return sent.map(lambda x: np.ravel(fit_to_input(x, node, position))[0])
        slopes = as_seen(self.local[:count])
        return rounded(hull(*(a * b for a in upstream for b in slopes))).map(np.sum)

    @cached_property
    def html(self) -> Html:
        recording, node, position = self.recording, self.node, self.step.position
        name, source_name = recording.names[node], recording.names[self.source]
        formula = printable(formula_of(recording, node), 80)
        rule = ", ".join(rule_lines(recording, node, position, None))
        rules = tag("p.rule", f"{name} = {formula}", Html("<br>"), f"sends back {rule}")
        upstream = gradient_name(recording, node)
        if not len(self.places):
            known = [(f"{UPSTREAM} = {upstream}", brief(self.step.upstream))]
            return join([rules, facts([*known, ("contribution", secret(self.step.contribution))])])

        # The local slope is not written as a derivative. Into the root, that would be ∂L/∂h, which
        # is the name of the total over every path.
        whose = first_of(source_name, self.source) if self.is_sum else source_name
        legend = f"The upstream gradient is {upstream}. "
        legend += f"The local slope is how fast {name} changes with {whose}."
        header = ["", "upstream", "", "local slope", "", "contribution"]
        values = self.given
        rows = []
        for line, place in enumerate(self.places[:MOST_LINES]):
            at = ", ".join(map(str, np.unravel_index(place, node.shape))) if node.shape else ""
            slope = secret(self.local[line]) if values else brief(self.local[line])
            product = secret(self.products[line])
            rows.append([at, brief(self.upstream[line]), "×", slope, "=", product])
        if len(self.places) > MOST_LINES:
            rows.append(["⋮", "", "", "", "", f"{len(self.places) - MOST_LINES:,} more"])
        if self.is_sum and len(self.places) > 1:
            rows.append(["Σ", "", "", "", "=", secret(np.ravel(self.step.contribution)[0])])
        parts = [rules, tag("div.terms", table(header, rows))]
        parts += [tag("p.remark.outside-quiz", legend), tag("div.during-quiz", values or "")]
        if self.was_undefined and np.isfinite(self.products).all():
            parts.append(tag("p.remark", EXACT if node.op.activation == "squash" else MASKED))
        return join(parts)

    @cached_property
    def given(self) -> Html | None:
        """What the quiz gives in place of the local slopes. None if it is too much to read."""
        node, names = self.node, self.recording.names
        sources = self.recording.sources[node]
        inputs = [(i, names[x], node.input_values[i]) for i, x in sources.items()]
        values = {name: value for _, name, value in inputs} | {names[node]: node.output}
        title = tag("h3", "From the forward pass")
        if self.is_simple:
            shown = [self._at_places(x)[:MOST_LINES] if x.shape else [x] for x in values.values()]
            lines = (", ".join(map(format_number, numbers)) for numbers in shown)
            return join([title, facts([*zip(values, lines, strict=True)])])
        if node.op.linear:  # its slopes follow from the shapes alone
            return facts([(a, f"shape {np.shape(b)}") for a, b in values.items()])
        if node.op.product:  # its slope in one input is made of the others
            values = {name: value for i, name, value in inputs if i != self.step.position}
        if not values or max(map(np.size, values.values())) > BY_HAND:
            return None
        tables = [(tag("h4", a), *grids([b], Labels(), BY_HAND, 4)) for a, b in values.items()]
        return join([title, *map(join, tables)])


def first_of(name: str, node: Tensor) -> str:
    return f"{name}[{', '.join('0' * node.ndim)}]" if node.shape else name


def facts(pairs: Sequence[tuple[str, str]], kind: str = "plain", most: int = MOST_LINES) -> Html:
    shown = [pair or ("⋮", f"{len(pairs):,} in all") for pair in ends(list(pairs), most)]
    return tag(f"dl.{kind}", *(tag("div", tag("dt", a), tag("dd", b)) for a, b in shown))


def brief(value: Array) -> str:
    return format_array(value, shown=4)


def as_seen(value: Array) -> Interval:
    """From a number to what a card shows of it, which is four digits."""
    if np.result_type(value).kind != "f":
        return hull(value)
    return hull(value, np.reshape([float(f"{x:.4g}") for x in np.ravel(value)], np.shape(value)))


def secret(value: Array) -> Html:
    """What would give a quiz's answer away."""
    return tag("span.secret", brief(value))
