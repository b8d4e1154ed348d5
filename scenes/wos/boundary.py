"""A domain's boundary in any dimension: segments or triangles, each with one condition."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simloupe.scenes.geometry.outline import LocalFrame
from simloupe.scenes.oracle import Cells, Numbers

_FAR = 4  # sizes from the origin, beyond which formulas are moved to the outline


@dataclass(frozen=True, eq=False)
class Boundary(ABC):
    """A domain's primitives, in its `LocalFrame`.

    Dirichlet primitives come first. Points are rows, and are in the frame.
    """

    outline: LocalFrame
    dirichlet_count: int
    tips: Numbers  # each primitive's corners, in the user's coordinates
    loops: Cells
    rules: Cells  # 0 for the scene's general condition, or the number of a loop's own
    exterior: bool

    @property
    def count(self) -> int:
        return len(self.tips)

    @property
    def mixed(self) -> bool:
        return self.dirichlet_count < self.count

    @property
    def origin(self) -> tuple[float, ...]:
        """Of the coordinates in which kernels evaluate formulas."""
        centre = self.outline.centre
        return tuple(np.where(np.abs(centre) > _FAR * self.outline.size, centre, 0.0).tolist())

    @cached_property
    def rules_in_use(self) -> list[list[int]]:
        """Where it is Dirichlet, and on the walls."""
        return [np.flatnonzero(np.bincount(part)).tolist() for part in np.split(self.rules, [self.dirichlet_count])]

    def served(self, rule: int, walls: bool) -> Cells:
        return np.flatnonzero((self.rules == rule) & ((np.arange(self.count) >= self.dirichlet_count) == walls))

    def on_tips(self, points: Numbers, primitives: Cells) -> Numbers:
        """In the user's coordinates, and within each primitive's box as it was given, so that `y == 0.1` holds."""
        tips = self.tips[primitives]
        return np.asarray(np.clip(self.outline.placed(points), tips.min(axis=1), tips.max(axis=1)))

    @cached_property
    @abstractmethod
    def parts(self) -> Cells:
        """For each loop, a loop that stands for the connected part that it bounds; or −1 for open space."""

    @cached_property
    @abstractmethod
    def areas(self) -> Numbers:
        """Each primitive's normal out of the domain, as long as the primitive is large."""

    @abstractmethod
    def encloses(self, points: Numbers) -> Numbers:
        """Whether each is in the domain."""

    @abstractmethod
    def distances(self, point: Numbers) -> Numbers:
        """To each primitive."""

    @abstractmethod
    def just_inside(self, primitives: Cells, points: Numbers, lift: float) -> Numbers:
        """For each point, one near it that stands `lift` over its primitive, and clear of that one's edges."""


def halved(corners: Numbers) -> Numbers:
    """Both halves of each segment or triangle, cut across its longest side."""
    sides, each = np.roll(corners, -1, axis=1) - corners, np.arange(len(corners))
    longest, halves = np.square(sides).sum(axis=2).argmax(axis=1), np.stack([corners, corners])
    middles = corners[each, longest] + sides[each, longest] / 2
    halves[0, each, longest] = halves[1, each, (longest + 1) % corners.shape[1]] = middles
    return halves.reshape(-1, *corners.shape[1:])
