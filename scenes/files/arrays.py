"""Arrays that are given in place of files. Each becomes the file that would hold it, so one importer reads both."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from simloupe.scenes.errors import InputError
from simloupe.scenes.oracle import Numbers


class HeldFile(NamedTuple):
    """A file that is only in memory."""

    suffix: str
    content: bytes


def as_loops(given: Any) -> list[Numbers]:
    """An array with a row (x, y) for each vertex, or a list of such; or else nothing."""
    try:
        loops = [np.asarray(one, float) for one in given] if isinstance(given, Sequence) else []
        loops = loops if loops and loops[0].ndim == 2 else [np.asarray(given, float)]
    except (TypeError, ValueError):
        return []
    return loops if all(one.shape[1:] == (2,) for one in loops) else []


def as_file(given: Any) -> HeldFile:
    """Loops become an OBJ, and anything else a .npy. A mapping's keys or a data frame's columns name the columns."""
    if loops := as_loops(given):
        if not all(len(loop) > 2 and np.isfinite(loop).all() for loop in loops):
            raise InputError("Each loop of an outline needs at least three vertices, all finite.")
        lines = []
        for loop in loops:
            lines += [f"v {x!r} {y!r} 0" for x, y in loop.tolist()]
            lines.append(f"l {' '.join(map(str, range(-len(loop), 0)))} {-len(loop)}")
        return HeldFile(".obj", "\n".join(lines).encode())
    try:
        np.save(content := io.BytesIO(), _array(given), allow_pickle=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"A {type(given).__name__} cannot be read as an array of numbers: {error}.") from None
    return HeldFile(".npy", content.getvalue())


def _array(given: Any) -> Numbers:
    if not (isinstance(given, Mapping) or hasattr(given, "columns")):
        return np.asarray(given)
    columns = {str(name): np.asarray(given[name]) for name in getattr(given, "columns", given)}
    columns = {name: values.astype(str) if values.dtype == object else values for name, values in columns.items()}
    if len(lengths := {values.shape[:1] for values in columns.values()}) != 1:
        raise ValueError("its columns must be equally long")
    table = np.zeros(lengths.pop(), [(name, values.dtype, values.shape[1:]) for name, values in columns.items()])
    for name, values in columns.items():
        table[name] = values
    return table
