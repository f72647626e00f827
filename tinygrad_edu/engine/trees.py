"""Arguments and results that are lists, tuples or dicts of arrays."""

from collections.abc import Callable, Iterable
from typing import Any

from .details.values import NUMBERS


def is_branch(x: Any) -> bool:
    if isinstance(x, list | tuple):  # a list of plain numbers, nested or not, is one array
        return not all(isinstance(item, NUMBERS) or _is_number_list(item) for item in x)
    return isinstance(x, dict)


def _is_number_list(x: Any) -> bool:
    return isinstance(x, list | tuple) and not is_branch(x)


def map_tree(function: Callable[[Any], Any], tree: Any) -> Any:
    """The same structure, with `function` applied to each array or number in it."""
    if not is_branch(tree):
        return function(tree)
    if isinstance(tree, dict):
        return {key: map_tree(function, item) for key, item in tree.items()}
    items = [map_tree(function, item) for item in tree]
    return tree._make(items) if hasattr(tree, "_make") else type(tree)(items)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    map_tree(found.append, tree)
    return found


def refill(tree: Any, items: Iterable[Any]) -> Any:
    """The structure of `tree`, holding `items`."""
    remaining = iter(items)
    return map_tree(lambda _: next(remaining), tree)
