"""Which spellings in a column of text are one level, and which are gaps."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from .words import MISSING, NOT_AVAILABLE, fold


def alike(spellings: Iterable[str]) -> dict[str, list[str]]:
    """The different spellings, in their order, under what each folds to."""
    groups = defaultdict(list)
    for spelling in dict.fromkeys(spellings):
        groups[fold(spelling)].append(spelling)
    return groups


def levels_of(spellings: Iterable[str], known: set[str], are_new: bool) -> dict[str, str | None]:
    """The level of each spelling, or None for a gap. The commonest spellings must come first.

    If the rows `are_new` to a model, then ? or null is a level only if it is `known` to be one.
    """
    groups, known_as = alike(spellings), alike(known)
    levels: dict[str, str | None] = {}
    for key, group in groups.items():
        is_one = len(group) > 1 and _is_one_word(group, groups)
        for spelling in group:
            if spelling in known or key in MISSING:
                is_gap = spelling not in known and (are_new or spelling in NOT_AVAILABLE)
                levels[spelling] = None if is_gap else spelling
            elif len(known_as.get(key, ())) == 1:
                levels[spelling] = known_as[key][0]
            else:
                levels[spelling] = group[0] if is_one else spelling
    return levels


def _is_one_word(group: list[str], keys: Collection[str]) -> bool:
    """male, Male and MALE are. In NP and np, or in AaBb and AABB, the case is the meaning."""
    key = fold(group[0])
    if len({spelling.lower() for spelling in group}) == len(group):
        return True  # they differ in something other than case
    if key == "no" or any(key in {*pair} <= {*keys} for pair in ("mf", "yn")):
        return True
    is_word = re.search(r"[aeiouy]|[^\0-\x7f]", key) and not re.fullmatch(r"((\w)\2)+|..?", key)
    parts = re.findall(r"[^\W\d_]{2,}", " ".join(group))
    return bool(is_word) and all(part[1:].islower() or part.isupper() for part in parts)


def are_abbreviations(spellings: Iterable[str]) -> bool:
    """Whether NA would be at home among these levels, as it is among EU and AS."""
    others = {spelling.strip() for spelling in spellings} - {"NA", ""}
    if others & {"YES", "NO"} and len(others) < 4:
        return False
    has_its_like = any(len(other) == 2 for other in others) or others & {"EMEA", "APAC", "LATAM"}
    return bool(has_its_like) and all(re.fullmatch("[A-Z]{2,5}", other) for other in others)
