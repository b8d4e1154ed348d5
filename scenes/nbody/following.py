"""Bodies that a setting names, and a frame of reference that moves with them."""

import re
from dataclasses import dataclass

import numpy as np

from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.nbody.bodies import Bodies
from simloupe.scenes.oracle import Numbers


def bodies_named(key: str, text: str, start: Bodies) -> tuple[int, ...]:
    """One or two, by their names or by their numbers from 0."""
    numbers = {name.casefold(): body for body, name in reversed(list(enumerate(start.names)))}
    whole = [text.strip()] if text.strip().casefold() in numbers else []
    words = whole or [word.strip() for word in (text.split(",") if "," in text else text.split())]
    found, count = [], len(start.mass)
    for word in words:
        found.append(numbers.get(word.casefold(), int(word) if re.fullmatch(r"[0-9]{1,9}", word) else count))
        if found[-1] >= count:
            names = f" {suggestion(word, start.names)}" if start.names else ""
            raise InputError(
                f"{key} cannot be used: there is no body {word!r:.40}. Give a number from 0 to {count - 1:,}.{names}"
            )
    if len(found) > 2 or len(set(found)) < len(found):
        raise InputError(
            f"{key} = {text:.80} cannot be used. Name one body, or two different ones with a comma between."
        )
    return tuple(found)


def name_of(body: int, start: Bodies) -> str:
    return start.names[body] if start.names and start.names[body] else f"body {body}"


def label_of(body: int, start: Bodies) -> str:
    """Its number, and its name if it has one."""
    return f"body {body}" + "".join(f" ({name})" for name in start.names[body : body + 1] if name)


@dataclass(frozen=True)
class MovingFrame:
    """It follows one body, or a pair's centre of mass while it turns with them. Positions alone decide it."""

    start: Bodies
    bodies: tuple[int, ...]

    def _axes(self, places: Numbers) -> Numbers:
        """Rows along the pair, across it and normal to both, as near as can be to the plane in which it set out."""
        axes = np.tile(np.eye(3), (len(places), 1, 1))
        if len(self.bodies) == 1:
            return axes
        start = (np.diff(one[:, self.bodies].astype(float))[:, 0] for one in (self.start.position, self.start.velocity))
        along = places[..., 1] - places[..., 0]
        for normal in (*np.eye(3), np.cross(next(start), next(start))):  # the last that gives a plane stands
            across = np.cross(normal, along)
            found = np.stack([along, across, np.cross(along, across)], axis=1)[across.any(axis=1)]
            axes[across.any(axis=1)] = found / np.linalg.norm(found, axis=2, keepdims=True)
        return axes

    def poses(self, places: Numbers) -> tuple[Numbers, Numbers]:
        """From its bodies' places at some times: its origins, and rotations that turn them back to how they started."""
        places, mass = places.astype(float), self.start.mass[list(self.bodies)].astype(float)
        first = self._axes(self.start.position[None, :, self.bodies].astype(float))[0]
        return np.average(places, axis=2, weights=mass if mass.any() else None), first.T @ self._axes(places)

    def carried(self, trail: Numbers) -> Numbers:
        """Positions from the newest to the oldest, each moved to where the frame has since carried it."""
        origins, turns = self.poses(trail[..., self.bodies])
        return np.asarray(turns[0].T @ turns @ (trail - origins[..., None]) + origins[0][:, None])
