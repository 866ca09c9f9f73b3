"""A report may go to a journal, so the patients whom the terminal and run.json name are taken out of its sentences."""

import re
from collections.abc import Iterable

from survsel.reporting.closing_sections import INPUT
from survsel.reporting.page import Page

# A message names patients in a list after their count, in brackets or behind a colon. That finds those who were
# dropped, and IDs that are small numbers, which nothing else tells from a count.
_COUNT = r"\d (?:\w+ )?(?:patient|sample|ID)s?\b(?:(?!\. )[^:])*?"
_IN_BRACKETS = re.compile(r"(\d (?:patient|sample)s?) \((?![\d.]+%\))(?:[^()]|\([^()]*\))*\)")
_PROSE = r"(?:[a-z]+ )*(?:the|their|these|those|they|it|is|are|was|were|to) "
# An ID may hold a full stop, so all the rest goes, but for a last sentence that offers an option.
_BEHIND_COLON = re.compile(rf"({_COUNT}): (?!{_PROSE}).*?(\. [A-Z][^.]* --\w.*|\.?$)", re.DOTALL)
_CELLS = re.compile(r" Its values are .*", re.DOTALL)
_AMBIGUOUS = re.compile(r"[A-Za-z]*|\d{1,4}|\W+")
DATE = re.compile(r"\b(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})\b")


def remove_patients(page: Page, ids: Iterable[object]) -> None:
    """Cut the lists of patients from the page's messages, and blank any date, or any of these ``ids``, that is left."""
    inputs = [section for section in page.sections if section.heading == INPUT]
    everything = " ".join([*page.warnings, *page.notes, *(line for section in inputs for line in section.points)])
    # A plain word or a short number could as well be part of the sentence.
    named = {name for name in map(str, ids) if name in everything and not _AMBIGUOUS.fullmatch(name)}
    known = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, sorted(named, key=len, reverse=True))) or '(?!)'})(?!\w)")

    def cleaned(text: str) -> str:
        text = _BEHIND_COLON.sub(r"\1\2", _IN_BRACKETS.sub(r"\1", _CELLS.sub("", text)))
        return DATE.sub("[date]", known.sub("[ID]", text))

    page.warnings, page.notes = list(map(cleaned, page.warnings)), list(map(cleaned, page.notes))
    for section in inputs:
        section.points = list(map(cleaned, section.points))
