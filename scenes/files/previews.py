"""Fitting a scene's preview to a card that is slower than the one it was written for."""

from collections.abc import Mapping
from typing import Any

from simloupe.kernels.timing import Speed
from simloupe.scenes.settings.parsing import flattened

_MOST_HALVINGS = 3
_FEWEST_BODIES = 1 << 16  # with fewer, launches take a frame's time, and not the card


def fitted(settings: Mapping[str, Any], speed: Speed, float64: bool) -> dict[str, Any]:
    """Fewer bodies and walks and, for a model in float64, fewer pixels.

    The work falls by fours, so that noise in the measured speed seldom gives another size at the next start.
    """
    share = speed.float64 if float64 else speed.float32
    side = 2 ** sum(share < 0.5 / 4**halvings for halvings in range(_MOST_HALVINGS))
    rules = {"bodies": (side**2, _FEWEST_BODIES), "walks_per_frame": (side**2, 1)}
    rules |= dict.fromkeys(("width", "height"), (side, 64)) if float64 else {}
    chosen = dict(flattened(settings))
    for key, (divisor, least) in rules.items():
        if isinstance(size := chosen.get(key), int):
            chosen[key] = max(size // divisor, min(size, least))
    return chosen
