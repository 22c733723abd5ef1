"""Work on each member of a series, in which one awkward member does not stop the others."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ...errors import KrigingError, KrigingWarning, listing
from ...notes import add_note, collecting_notes

Result = TypeVar("Result")


class EmptyMember(str):
    """The note that a member was left empty. It keeps the member's `label` and the `reason`."""

    label: Hashable
    reason: str

    @classmethod
    def of(cls, label: Hashable, reason: str) -> "EmptyMember":
        """The note for one member."""
        note = cls(f"{label_text(label)}: {left_empty(reason)}")
        note.label = label
        note.reason = reason
        return note


def label_text(label: Hashable) -> str:
    """A member's label as messages spell it: a date has no time of day, unless it needs one."""
    return str(label).removesuffix(" 00:00:00")


def left_empty(reason: str) -> str:
    """What an empty member has in place of its notes."""
    return f"Left empty: {reason}"


def labelled(notes: Mapping[Hashable, Iterable[str]]) -> tuple[str, ...]:
    """Each distinct note of some members once, after the labels of those that have it."""
    owners: dict[str, list[Hashable]] = {}
    for label, group in notes.items():
        for note in group:
            owners.setdefault(note, []).append(label)
    lines = []
    for note, (first, *others) in owners.items():
        more = f" and {len(others):,} more" if others else ""
        lines.append(f"{label_text(first)}{more}: {note}")
    return tuple(lines)


@dataclass
class Outcomes(Generic[Result]):
    """By label: the `results` and `notes` of the work, and the `reasons` why it failed for some."""

    results: dict[Hashable, Result] = field(default_factory=dict)
    notes: dict[Hashable, list[str]] = field(default_factory=dict)
    reasons: dict[Hashable, str] = field(default_factory=dict)

    def add_to_result(self) -> None:
        """Passes the members' notes, and those on the empty ones, to the result that is made."""
        for note in labelled(self.notes):
            add_note(note)
        for label, reason in self.reasons.items():
            add_note(EmptyMember.of(label, reason))


def for_each(
    work: Callable[[Hashable], Result], labels: Iterable[Hashable], kind: str
) -> Outcomes[Result]:
    """Does the work for each label. A member for which it raises `KrigingError` is left empty.

    If it fails for all, the mistake is in what they share, and the first error is raised. `kind`
    says what a label is, such as "date".
    """
    outcomes = Outcomes[Result]()
    for label in labels:
        try:
            with collecting_notes() as notes:
                outcomes.results[label] = work(label)
        except KrigingError as error:
            # The error itself is not kept, as its traceback would keep the member's arrays.
            outcomes.reasons[label] = str(error)
        else:
            outcomes.notes[label] = sorted(notes)

    names_by_reason: dict[str, list[str]] = {}
    for label, reason in outcomes.reasons.items():
        names_by_reason.setdefault(reason, []).append(label_text(label))
    for reason, names in names_by_reason.items():
        if not outcomes.results:
            more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
            raise KrigingError(f"For {kind} {names[0]!r}{more}: {reason}")
        warnings.warn(f"Left {kind} {listing(names)} empty: {reason}", KrigingWarning, stacklevel=3)
    return outcomes
