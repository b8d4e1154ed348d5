"""Splitting a table's lines into fields."""

import csv
import re
from collections.abc import Sequence

Line = tuple[int, str]  # its number, and its text
Row = tuple[int, list[str]]
COMMENT = re.compile(r"\s*(#|%|!|//)+")
NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+−]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)


def fields_of(text: str, delimiter: str) -> list[str]:
    """Without a comment at the end. A space stands for any blanks, among which a stray comma is only punctuation."""
    if '"' in text:
        quoted = text.replace("\t", " ").strip() if delimiter == " " else text
        return [part.strip() for part in next(csv.reader([quoted], delimiter=delimiter, skipinitialspace=True))]
    if "#" in text:
        text = re.split(r"\s#", text, maxsplit=1)[0]
    if delimiter == " ":
        return re.sub(r",(\s|$)", " ", text).split() if "," in text else text.split()
    return [part.strip() for part in text.split(delimiter)]


def numbers_in(fields: Sequence[str]) -> int:
    return sum(bool(NUMBER.fullmatch(field)) for field in fields)


def count_filled(fields: Sequence[str]) -> int:
    """How many there are, but for blanks at the end."""
    return max((place + 1 for place, field in enumerate(fields) if field), default=0)


def uncommented(text: str) -> str:
    return COMMENT.sub("", text, 1) if COMMENT.match(text) else text
