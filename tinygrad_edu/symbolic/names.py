"""Python identifiers for users' names, which may be any text and must never become code."""

import builtins
import keyword
import unicodedata
from collections.abc import Iterable

from ..text import UniqueNames


class Identifiers(UniqueNames):
    """Hands out identifiers, each as close as it can be to the name asked for, and none twice.

    It never gives a keyword, `np`, `tg`, anything in `reserved` or, unless `hide_builtins` says
    that the code will call none of them, the name of a builtin.
    """

    def __init__(self, reserved: Iterable[str] = (), *, hide_builtins: bool = False) -> None:
        super().__init__([*keyword.kwlist, "np", "tg", "__debug__", "__builtins__", *reserved])
        if not hide_builtins:
            self.taken.update(vars(builtins))

    def is_free(self, name: str) -> bool:
        """Whether `new(name)` would give exactly `name`."""
        return name not in self.taken and name == _identifier(name)

    def new(self, name: str) -> str:
        """For "my rate": my_rate, then my_rate_2, my_rate_3 and so on."""
        return super().new(_identifier(name))


def _identifier(name: str) -> str:
    # Python reads identifiers in this form, so to it "ﬁ" and "fi" are one variable.
    name = unicodedata.normalize("NFKC", name)
    if name.isidentifier():
        return name
    words = "".join(c if f"_{c}".isidentifier() else " " for c in name).split()
    name = "_".join(words)
    return unicodedata.normalize("NFKC", name if name.isidentifier() else f"x{name}")
