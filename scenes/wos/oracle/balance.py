"""Conservation: the loops' fluxes sum to what absorption takes, less what the source gives.

Each flux comes from walks in a collar round its own loop, so the sum is no identity of the estimates.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from simloupe.scenes.oracle import Law

_STRAY = 7  # standard errors
_SHELLS = 10  # a walk that ends early changes a flux by about epsilon over the collar's width


def flux_balance(rows: Sequence[Mapping[str, Any]], epsilon: float) -> list[Law]:
    """A last row that names no loop is what the others should sum to. Loops that touch may share some flux twice."""
    if not rows or "loop" in rows[-1] or any("blurred" in row for row in rows):
        return []
    noise = _STRAY * math.sqrt(math.fsum(row["stderr"] ** 2 for row in rows))
    unseen = math.fsum(max(row.get("bound", 0.0) - 4 * row["stderr"], 0) for row in rows)
    bias = _SHELLS * epsilon * math.fsum(abs(row["flux"]) for row in rows)
    gap = abs(math.fsum(row["flux"] for row in rows[:-1]) - rows[-1]["flux"])
    return [Law("the imbalance of the loops' fluxes", gap, noise + unseen + bias)]
