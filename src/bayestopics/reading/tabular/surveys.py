"""Headers of more than one row, as survey tools and merged cells make them."""

import re
from typing import NamedTuple

from bayestopics.reading.tabular.records import Spanned, column_key

# What SurveyMonkey writes under a question that has only one column.
_SOLE_ANSWER = ("Response", "Open-Ended Response")
_QUALTRICS_OWN = ("StartDate", "EndDate", "RecordedDate", "ResponseId", "ResponseID")
_IMPORT_ID = re.compile(r"""\{\s*["']ImportId""")
_QUESTION_NAME = re.compile(r"Q(ID)?\d.*")


class Header(NamedTuple):
    """The names of the columns, other names for them, and the first row that is a record."""

    names: list[str]
    aliases: list[str]
    end: int
    note: str


def stacked_header(rows: list[list[str]]) -> Header | None:
    """Return a header of two or three rows among these first rows, which may start with a title."""
    is_first = True
    for at, names in enumerate(rows[:-1]):
        below = rows[at + 1 :]
        if n_extra := _qualtrics_rows(names, below):
            is_legacy = names[0] == "V1"  # Its own columns are named only by the second row.
            pairs = zip(names, [*below[0], *names[len(below[0]) :]], strict=False)
            own = [label if is_legacy and re.fullmatch(r"V\d+", n) else n for n, label in pairs]
            rows_are = "the row" if n_extra == 1 else "the two rows"
            note = f"skipped {rows_are} that Qualtrics adds to the header"
            return Header(own, below[0], at + 1 + n_extra, note)
        if sum(map(bool, names)) > 1:
            if _is_surveymonkey(names, below[0]) or (is_first and _is_merged(names, below[0])):
                return Header(_joined(names, below[0]), below[0], at + 2, "the header has two rows")
            is_first = False
    return None


def _qualtrics_rows(names: list[str], below: list[list[str]]) -> int:
    """The questions come under the names and then, but not in a workbook, a row of JSON."""
    for number, cells in enumerate(below[:2], 1):
        if any(map(_IMPORT_ID.match, cells)) and sum(map(bool, names)) >= sum(map(bool, cells)) / 2:
            return number
    labels = {name.strip(): label.strip() for name, label in zip(names, below[0], strict=False)}
    if labels.get("V1") == "ResponseID":
        return 1
    # A date has digits and a response's id starts with "R_", in every language.
    if own := [labels[name] for name in _QUALTRICS_OWN if name in labels]:
        has_questions = any(map(_QUESTION_NAME.fullmatch, labels))
        are_labels = all(label and not re.search(r"\d|^R_|^N/?A$", label) for label in own)
        return int(are_labels and (has_questions or len(own) > 1))
    # With those columns deleted, only the questions tell.
    asked = [label for name, label in labels.items() if _QUESTION_NAME.fullmatch(name)]
    return int(all(asked) and len(asked) > 1 and 2 * sum("?" in q for q in asked) >= len(asked))


def _is_surveymonkey(names: list[str], below: list[str]) -> bool:
    has_ids = column_key(names[0]).replace(" ", "") == "respondentid"
    if has_ids and below[0].strip() in ("", names[0]):
        return True
    return _SOLE_ANSWER[1] in below


def _is_merged(names: list[str], below: list[str]) -> bool:
    """Some names span both rows, and others span the columns that the second row names."""
    pairs = list(zip(names, below, strict=False))
    is_tall = any(isinstance(cell, Spanned) for cell in below)
    return is_tall and any(cell and not name for name, cell in pairs)


def _joined(questions: list[str], choices: list[str]) -> list[str]:
    """A question stands only over the first of its choices."""
    names, question = [], ""
    for place in range(max(len(questions), len(choices))):
        above, choice = ("".join(row[place : place + 1]).strip() for row in (questions, choices))
        question = above or question
        if choice in ("", question, *_SOLE_ANSWER):
            names.append(above)
        else:
            names.append(f"{question} - {choice}" if question else choice)
    return names
