"""What is known about an op, besides how to run it and how to differentiate it.

Pictures, derivations, `diagnose` and the compiler ask the op itself, and keep no lists of names.
Every fact is optional. An op that states none still works in all of them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from .values import Numeric


@dataclass(eq=False, repr=False, kw_only=True)
class Facts:
    name: str
    built_in: ClassVar[bool] = False  # a user's op may have the same name as one of ours

    # How the output depends on the inputs.
    elementwise: bool = False  # each element depends only on the matching elements of the inputs
    rearranges: bool = False  # it moves, repeats or drops elements, and changes none
    reshapes: bool = False  # and it keeps them all, in their order
    copies: bool = False  # and it keeps their shape too, so a formula can leave it out
    indexed: bool = False  # its inputs after the first are the arrays of an index
    linear: bool = False  # it only adds up elements, with fixed weights; all that rearrange do
    product: bool = False  # it is linear in each input while the others stay fixed, as a @ b is
    along_axis: bool = False  # it works along its option `axis`, and keeps the other axes apart
    reduces: bool = False  # and it leaves one number for that axis, as sum does

    # Where 0 × ∞ can arise. See masks.py.
    chooses: bool = False  # it ignores some elements of an input, so their slope is exactly 0
    poles: bool = False  # its slope can be infinite or NaN, as sqrt's is; assumed of a user's op

    # Its part in a net.
    activation: Literal["rectifier", "squash", "softmax"] | None = None
    takes: Literal["logit", "class_logits", "probability"] | None = None  # as its first input
    is_loss: bool = False  # its inputs are a prediction and a target

    # What it does besides giving a result. Compiled code must do this at every call.
    checks: bool = False  # it raises an error for some values
    random: bool = False

    # How it is written.
    symbol: str | None = None  # such as "+"
    source: str | None = None  # what Python code calls, such as "np.exp" or "tg.relu"
    defaults: Mapping[str, object] = field(default_factory=dict)  # options that go without saying
    textbook: Callable[..., Numeric] | None = None  # its definition in ordinary ops, for people
    in_words: str = ""  # what an op that slides a window does, as a derivation says it
    # The op that this one equals, but for rounding. Its further inputs only save digits or time.
    twin_of: Any = None
    remedy: str = "Keep its input in range, scale the data or lower the rate."  # if not finite

    # For native code, where `forward` is not itself made of ops.
    written_out: Callable[..., Numeric] | None = None  # the same values, from simpler ops
    in_c: str | None = None  # or the name of the function in the C library

    def __post_init__(self) -> None:
        self.linear = self.linear or self.rearranges
        self.along_axis = self.along_axis or self.reduces

    @property
    def implied_activation(self) -> str | None:
        """What a loss does to its first input before it judges it."""
        implied = {"logit": "sigmoid", "class_logits": "softmax"}
        return implied.get(self.takes or "") if self.is_loss else None

    def __repr__(self) -> str:
        return f"Op({self.name!r})"
