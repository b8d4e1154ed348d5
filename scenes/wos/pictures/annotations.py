"""What the window draws over a problem's picture: its boundary, gradient arrows, and a probe's walks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from simloupe.scenes.geometry.loops import place
from simloupe.scenes.oracle import Cells, Numbers
from simloupe.scenes.viewing.axes import Axes, PictureAxis
from simloupe.scenes.viewing.marks import MOST_LABELS, Label, Lines, Mark, Place
from simloupe.scenes.viewing.projection import GridProjection
from simloupe.scenes.wos.problem import Problem

_MARGIN = 0.92  # of the canvas is filled, which leaves room for the boundary's line
_DIRICHLET, _NEUMANN = "#e8ffffff", "#ff4fd8c4"
_INTERFACE = "#e09db8ff"
_WALKS = ("#7df9ff", "#b6ff7d", "#ffffff", "#ff9df5")
_FINEST = 1500  # places down the canvas; closer vertices are not drawn
_CIRCLES_DRAWN = 12
_ANGLES = np.append(np.linspace(0, math.tau, 65), np.nan)  # and then the pen is lifted
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@dataclass(frozen=True)
class Viewport:
    """A problem on a canvas."""

    problem: Problem
    aspect: float

    @property
    def fit(self) -> GridProjection:
        view = self.problem.view
        shrunk = view.model_copy(update={"zoom": view.zoom * _MARGIN, "x": view.x / _MARGIN, "y": view.y / _MARGIN})
        return GridProjection.fitted(self.problem.height, self.problem.width, self.aspect, shrunk)

    def _corners(self) -> tuple[Numbers, Numbers]:
        fit = self.fit
        first, last = (self.problem.in_frame(fit.left + at * fit.across, fit.top + at * fit.down) for at in (0, 1))
        return np.array(first), np.subtract(last, first)

    def places(self, framed: Numbers) -> Numbers:
        corner, span = self._corners()
        places: Numbers = (framed - corner) / span
        return places

    def framed(self, place: Place) -> Numbers:
        corner, span = self._corners()
        point: Numbers = corner + span * place
        return point

    def axes(self) -> Axes:
        """In the user's coordinates, over the outline and its margin."""
        corners = np.outer((-0.5, 0.5), self.problem.shown / _MARGIN)
        values, places = self.problem.boundary.outline.placed(corners).T.tolist(), self.places(corners).T.tolist()
        x, y = (PictureAxis(title, tuple(values[at]), tuple(places[at])) for at, title in enumerate("xy"))
        return Axes(x, y)

    def point_at(self, place: Place) -> tuple[float, float]:
        """In the user's coordinates, with no more digits than a click can mean."""
        outline = self.problem.boundary.outline
        digits = 3 - math.floor(math.log10(abs(self._corners()[1][1]) * outline.unit))
        x, y = (round(part, digits) + 0.0 for part in outline.placed(self.framed(place)).tolist())
        return x, y


@dataclass(frozen=True)
class ProbeResult:
    start: Numbers
    result: Mapping[str, Any]
    paths: Sequence[Numbers]  # rows of x, y and the radius of the ball there


def with_error_bar(mean: float, stderr: float) -> str:
    if not stderr > 1e-9 * abs(mean):
        return f"{mean:.7g}"
    decimals = 1 - math.floor(math.log10(stderr))
    if 0 <= decimals <= 8:
        return f"{mean:.{decimals}f} ± {stderr:.{decimals}f}"
    return f"{mean:.{max(decimals + math.floor(math.log10(abs(mean) or stderr)), 0)}e} ± {stderr:.1e}"


def _answer(result: Mapping[str, Any]) -> str:
    if "bound" in result:
        return f"{with_error_bar(result['mean'], result['bound'])} at worst"
    return with_error_bar(result["mean"], result["stderr"])


def flux_words(row: Mapping[str, Any]) -> str:
    flux = with_error_bar(row["flux"], row.get("bound", row["stderr"])) + " at worst" * ("bound" in row)
    if "balanced" not in row:
        return f"{'Sum' if isinstance(row['loop'], str) else row['loop']}: {flux}"
    verdict = "against" if row["balanced"] else "which does not balance"
    return f"Sum: {flux}, {verdict} {with_error_bar(row['expected'], row['expected_stderr'])}"


def in_words(result: Mapping[str, Any]) -> str:
    answer = f"u{place([result[axis] for axis in 'xyz' if axis in result])} = {_answer(result)}"
    if not result["steps"]:
        return f"{answer}, on the boundary."
    lost = "".join(f"; {result[how]:,} {how}" for how in ("capped", "escaped") if result[how])
    walks = f"from {result['walks']:,} walks of {result['steps']:.0f} steps on average{lost}"
    return f"{answer}, {walks}. {result.get('warning', '')}".strip()


@lru_cache(maxsize=2)
def outline_marks(viewport: Viewport) -> tuple[Mark, ...]:
    boundary = viewport.problem.boundary
    starts, ends, split = viewport.places(boundary.starts), viewport.places(boundary.ends), boundary.dirichlet_count
    marks: list[Mark] = [
        Lines(_strokes(starts[among], ends[among]), colour, 1.5)
        for among, colour in ((slice(split), _DIRICHLET), (slice(split, None), _NEUMANN))
        if len(starts[among])
    ]
    if (interfaces := viewport.problem.interfaces) and interfaces.count:
        marks.append(Lines(_strokes(*map(viewport.places, (interfaces.starts, interfaces.ends))), _INTERFACE))
    if 1 < len(boundary.outline.loops) <= MOST_LABELS:
        for number, loop in enumerate(boundary.outline.loops, 1):
            places = viewport.places(boundary.outline.framed(loop))
            hole = boundary.outline.parts[number - 1] != number - 1
            x, y = (places.min(axis=0) + places.max(axis=0)) / 2 if hole else places[places.sum(axis=1).argmin()]
            marks.append(Label((x, y), str(number), centred=True))
    return tuple(marks)


def _strokes(starts: Numbers, ends: Numbers) -> Numbers:
    breaks = np.flatnonzero((starts[1:] != ends[:-1]).any(axis=1)) + 1
    lifts = np.stack([ends[breaks - 1], np.full((len(breaks), 2), np.nan)], axis=1).reshape(-1, 2)
    points = np.concatenate([np.insert(starts, breaks.repeat(2), lifts, axis=0), ends[-1:]])
    squares = np.floor(np.clip(points, -0.1, 1.1) * _FINEST)
    moves = (squares[1:] != squares[:-1]).any(axis=1)
    unseen = (np.abs(points - 0.5) > 0.6).any(axis=1)  # the last of those before a long edge must stay too
    kept: Numbers = points[np.append(True, moves) | (np.append(moves, True) & unseen)]
    return kept


def arrow_marks(viewport: Viewport, values_at: Callable[[Cells], Numbers]) -> list[Mark]:
    """Uphill, from a plane fitted to a patch of pixels. Where the slope is lost in noise there is no arrow."""
    problem, fit = viewport.problem, viewport.fit
    gap = max(fit.down / problem.look.arrows, 3.0)  # in pixels
    rows, columns = (
        (np.arange(max(first, 0) // gap, min(first + span, size) / gap) * gap + gap / 2).astype(int)
        for first, span, size in ((fit.top, fit.down, problem.height), (fit.left, fit.across, problem.width))
    )
    centres = np.stack(np.meshgrid(columns, rows), axis=-1).reshape(-1, 1, 2)
    steps = np.unique(np.rint(np.linspace(-1, 1, 5) * max(gap / 3, 1)).astype(int))
    offsets = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    centres = centres[
        ((centres + offsets >= 0) & (centres + offsets < (problem.width, problem.height))).all(axis=(1, 2))
    ]
    if not len(centres):
        return []
    patches = values_at(((centres + offsets) @ (1, problem.width)).ravel()).reshape(len(centres), -1).astype(float)
    patches -= patches.mean(axis=1, keepdims=True)
    spread = float((offsets[:, 0] ** 2).sum())
    slopes = patches @ offsets / spread
    size, noise = np.hypot(*slopes.T), np.sqrt(((patches - slopes @ offsets.T) ** 2).mean(axis=1) / spread)
    if not (clear := size > 3 * noise).any():
        return []
    size, middle = size[clear], (centres[clear, 0] + 0.5) @ (1, 1j)
    half = slopes[clear] @ (1, 1j) / size * 0.42 * gap * np.sqrt(np.minimum(size / np.quantile(size, 0.9), 1))
    shape = np.array([-1, 1, 0.45 + 0.3j, np.nan, 1, 0.45 - 0.3j, np.nan])
    points = (middle[:, None] + half[:, None] * shape).ravel()
    places = np.column_stack([(points.real - fit.left) / fit.across, (points.imag - fit.top) / fit.down])
    # An offset shadow, since Qt takes thirty times as long over any line wider than a pixel.
    return [Lines(places + np.array([0.0015 / viewport.aspect, 0.0015]), "#70000000"), Lines(places, "#f0ffffff")]


def probe_marks(viewport: Viewport, probed: ProbeResult) -> list[Mark]:
    marks: list[Mark] = []
    for path in probed.paths[:1]:
        balls = path[:_CIRCLES_DRAWN, None]
        marks.append(Lines(viewport.places((balls[..., :2] + balls[..., 2:] * _RING).reshape(-1, 2)), "#707df9ff"))
    marks += [Lines(viewport.places(path[:, :2]), colour) for path, colour in zip(probed.paths, _WALKS, strict=False)]
    return marks + pinned(viewport.places(probed.start), viewport.aspect, probed.result)


def pinned(at: Numbers, aspect: float, result: Mapping[str, Any]) -> list[Mark]:
    return [Lines(_RING * (0.005 / aspect, 0.005) + at, "#ffffff", 2.5), Label((at[0], at[1]), _answer(result))]
