"""Boxes round a source's small, strong parts, found by interval arithmetic. Any boxes give the same mean."""

from itertools import product

import numpy as np

from simloupe.scenes.expressions.intervals import enclosure
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.wos.equation import BoundaryValueProblem, kept_for_the_problem

MOST_SPOTS = 16
_CONTRAST = 64  # a part is strong if it is within this factor of the strongest
_LARGEST = 1 / 64  # of the bounding box, that the boxes may fill in all
_HALVINGS, _MOST_CELLS, _ROUNDS = 17, 4096, 3


@kept_for_the_problem
def spots_of(problem: BoundaryValueProblem) -> Numbers:
    """Each box's low corner and its sides, in the frame. None overlap, and float32 holds them exactly."""
    outline, axes = problem.boundary.outline, len(problem.variables)
    boxes = np.zeros((0, 2, axes))
    if problem.small_sources == "direct" and problem.formula(problem.source).constant is None:
        for _ in range(_ROUNDS):  # a weaker spot shows once the stronger ones are set aside
            more = _merged(np.concatenate([boxes, _strongest(problem, boxes)]))
            filled = (more[:, 1] - more[:, 0]).prod(axis=1).sum() / (outline.sides / outline.unit).prod()
            if len(more) > MOST_SPOTS or filled > _LARGEST or np.array_equal(more, boxes):
                break
            boxes = more
    return np.stack([boxes[:, 0], boxes[:, 1] - boxes[:, 0]], axis=1).astype(np.float32)


def _strongest(problem: BoundaryValueProblem, known: Numbers) -> Numbers:
    """The low and high corners of cells that hold all of the strong part outside the known boxes."""
    outline, source, axes = problem.boundary.outline, problem.formula(problem.source), len(problem.variables)
    corners, side = np.array(list(product((0, 1), repeat=axes))), 8.0 if problem.exterior else 2.0
    lows = found = np.full((1, axes), -side / 2)
    reach = problem.horizon if problem.exterior else outline.sides / outline.unit / 2
    for _ in range(_HALVINGS):
        if len(lows) > _MOST_CELLS >> axes:
            break
        side /= 2
        lows = (lows[:, None] + side * corners).reshape(-1, axes)
        taken = ((lows[:, None] >= known[:, 0]) & (lows[:, None] + side <= known[:, 1])).all(axis=2).any(axis=1)
        lows = lows[~taken & ((lows < reach) & (lows + side > -reach)).all(axis=1)]
        most = np.abs(enclosure(source, outline.placed(lows), outline.placed(lows + side))).max(axis=0)
        apart = ~((lows[:, None] < known[:, 1]) & (lows[:, None] + side > known[:, 0])).all(axis=2).any(axis=1)
        strong = most > most[np.isfinite(most) & apart].max(initial=0) / _CONTRAST
        lows, found = lows[strong], lows[strong & apart]
    return np.stack([found, found + side], axis=1)


def _merged(boxes: Numbers) -> Numbers:
    """Those that touch become the box round them. It gives up once there are far too many."""
    done = boxes[:0]
    while len(boxes) and len(done) <= 4 * MOST_SPOTS:
        box, rest, grown = boxes[0], np.concatenate([done, boxes[1:]]), True
        untouched = np.ones(len(rest), bool)
        while grown:
            touching = untouched & ((rest[:, 0] <= box[1]) & (rest[:, 1] >= box[0])).all(axis=1)
            joined, grown = np.concatenate([box[None], rest[touching]]), bool(touching.any())
            box, untouched = np.stack([joined[:, 0].min(axis=0), joined[:, 1].max(axis=0)]), untouched & ~touching
        boxes, done = boxes[1:][untouched[len(done) :]], np.concatenate([done[untouched[: len(done)]], box[None]])
    return np.concatenate([done, boxes])
