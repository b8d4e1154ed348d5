"""Probes' results as a table."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from simloupe.dumps.outputs import check_outputs
from simloupe.scenes.errors import InputError
from simloupe.scenes.files.replacing import check_folder, replacing


def check_table(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() != ".csv":
        raise InputError(f"A table is saved as CSV, and {path.name} names another format. End it in .csv.")
    check_folder(path)
    check_outputs([path], inputs)


def save_table(results: Sequence[Mapping[str, Any]], path: Path) -> None:
    """A vector has a column for each axis."""
    rows = [dict(pair for item in result.items() for pair in _columns(*item)) for result in results]
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)), lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _columns(name: str, value: Any) -> list[tuple[str, Any]]:
    if isinstance(value, list):
        return [(f"{name}_{axis}", part) for axis, part in zip("xyz", value, strict=False)]
    return [(name, value)]
