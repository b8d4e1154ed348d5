"""Planted errors, to show what the checks catch."""

import numpy as np

from simloupe.scenes.oracle import Numbers

FAULTS = {
    "cell": "One wrong cell",
    "nan": "One NaN",
    "shift": "Shifted by one cell",
    "stale": "A neighbouring frame",
}


def with_fault(fault: str, frame: Numbers) -> Numbers:
    """Any but "stale", which needs another frame."""
    if fault == "shift":
        return np.roll(frame, 1, axis=-1)
    spoiled = frame.copy()
    cell = tuple(int(side * share) for side, share in zip(frame.shape, (0.71, 0.43), strict=False))
    spoiled[cell] = np.nan if fault == "nan" else np.nan_to_num(frame[cell]) - 0.25 * np.nanmax(np.abs(frame)) - 0.01
    return spoiled
