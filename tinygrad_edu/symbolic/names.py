"""Python identifiers for users' names, which may be any text and must never become code."""

import builtins
import keyword
import unicodedata
from collections.abc import Iterable

MODULES = ("np", "tg")


class Identifiers:
    """Hands out identifiers, each as close as it can be to the name asked for, and none twice.

    It never gives a keyword, `np`, `tg`, anything in `reserved` or, unless `hide_builtins` says
    that the code will call none of them, the name of a builtin.
    """

    def __init__(self, reserved: Iterable[str] = (), *, hide_builtins: bool = False) -> None:
        self._taken = {*keyword.kwlist, *MODULES, "__debug__", "__builtins__", *reserved}
        if not hide_builtins:
            self._taken.update(vars(builtins))
        self._last_number: dict[str, int] = {}  # so that the n-th "w" does not try n suffixes

    def is_free(self, name: str) -> bool:
        """Whether `new(name)` would give exactly `name`."""
        return name not in self._taken and name == _identifier(name)

    def new(self, name: str) -> str:
        """For "my rate": my_rate, then my_rate_2, my_rate_3 and so on."""
        identifier = _identifier(name)
        if identifier in self._taken:
            return self._next(f"{identifier}_", first=2)
        self._taken.add(identifier)
        return identifier

    def numbered(self, stem: str) -> str:
        """For "t": t1, then t2 and so on."""
        return self._next(_identifier(stem), first=1)

    def _next(self, stem: str, first: int) -> str:
        number = self._last_number.get(stem, first - 1) + 1
        while f"{stem}{number}" in self._taken:
            number += 1
        self._last_number[stem] = number
        self._taken.add(f"{stem}{number}")
        return f"{stem}{number}"


def _identifier(name: str) -> str:
    # Python reads identifiers in this form, so to it "ﬁ" and "fi" are one variable.
    name = unicodedata.normalize("NFKC", name)
    if name.isidentifier():
        return name
    words = "".join(c if f"_{c}".isidentifier() else " " for c in name).split()
    name = "_".join(words)
    return unicodedata.normalize("NFKC", name if name.isidentifier() else f"x{name}")
