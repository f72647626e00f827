"""The whole class: a table of marks, a file of feedback for each student, and a summary."""

from collections import Counter
from collections.abc import Iterable

from ...text import counted, for_excel, joined
from .folder import as_csv
from .grading import Graded
from .hand_ins import HandIn
from .problem import Copy, Worksheet

MOST_SLIPS = 8


class Results:
    """Where a copy came in twice with different answers, both are marked. The teacher chooses."""

    def __init__(self, worksheet: Worksheet, hand_ins: Iterable[HandIn], reveal: bool) -> None:
        self.worksheet = worksheet
        self.received: dict[int, list[HandIn]] = {copy.number: [] for copy in worksheet.copies}
        for hand_in in hand_ins:
            self.received[hand_in.copy.number].append(hand_in)
        self.graded: dict[int, list[Graded]] = {}
        for number, received in self.received.items():
            distinct = {(x.name, *x.answers.items()): x for x in received}.values()
            self.graded[number] = [Graded(worksheet, hand_in, reveal) for hand_in in distinct]
        self.everyone = [each for graded in self.graded.values() for each in graded]

    def table(self) -> bytes:
        headings = [question.heading for question in self.worksheet.questions]
        columns = ["copy", "name", "id", "mark", "out of", "first slip", "kind", "note", "from"]
        rows: list[dict[str, object]] = []
        for copy in self.worksheet.copies:
            blank = dict.fromkeys(columns + headings, "")
            known = {**blank, "copy": copy.number, **copy.student._asdict()}
            marked = [known | self._row(copy, each) for each in self.graded[copy.number]]
            rows += marked or [known | {"note": "missing"}]
        return as_csv(rows, unless_empty=("name", "id", *headings))

    def _row(self, copy: Copy, each: Graded) -> dict[str, object]:
        hand_in, times = each.hand_in, len(self.received[copy.number])
        notes = [f"handed in {times} times"] * (times > 1) + each.notes
        row = {"name": hand_in.name, "mark": each.mark, "out of": len(each.verdicts)}
        if hand_in.name != copy.student.name:  # the copy's id is then somebody else's
            row["id"] = ""
        row["first slip"], row["kind"] = next(iter(each.slips.items()), ("", ""))
        return row | {"note": "; ".join(notes), "from": hand_in.source, **each.verdicts}

    def feedback(self) -> dict[str, bytes]:
        files = {}
        for graded in self.graded.values():
            for number, each in enumerate(graded, 1):
                stem = self.worksheet.file_stem(each.hand_in.copy, each.hand_in.name)
                files[f"{stem}{f' ({number})' * (number > 1)}.txt"] = for_excel(each.feedback())
        return files

    def summary(self, unmarked: list[str]) -> str:
        copies, everyone = self.worksheet.copies, self.everyone
        mean = sum(each.mark / len(each.verdicts) for each in everyone) / len(everyone)
        missing = [_who(copy) for copy in copies if not self.graded[copy.number]]
        slips = Counter(": ".join(slip) for each in everyone for slip in each.slips.items())
        notes = [f"{each.hand_in.source}: {note}." for each in everyone for note in each.notes]
        sections = {
            "Commonest slips": [f"{n:>3}  {slip}" for slip, n in slips.most_common(MOST_SLIPS)],
            "Missing": [joined(missing, len(missing))] * bool(missing),
            "Handed in twice or more": [
                f"{_who(copy)}: {joined(x.source for x in received)}. "
                + ("Each is marked: choose one." if self.graded[copy.number][1:] else "They agree.")
                for copy in copies
                if len(received := self.received[copy.number]) > 1
            ],
            "To look at": notes,
            "Not marked": unmarked,
        }
        parts = [f"Marked {counted(len(everyone), 'sheet')}. The mean is {mean:.0%}."]
        parts += ["\n  ".join([title, *lines]) for title, lines in sections.items() if lines]
        return "\n\n".join(parts) + "\n"


def _who(copy: Copy) -> str:
    name = copy.student.name
    return f"{name} (copy {copy.number})" if name else f"copy {copy.number}"
