"""A hierarchy of boxes, in the order in which rays visit them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.compiler.bounds import box_union
from simloupe.scenes.raymarch.compiler.placing import Box

_GROUP = 4


def hierarchy(given: Numbers, eye: list[float]) -> tuple[Numbers, list[int], NDArray[Any]]:
    """Each node's box, the node after its subtree, and which of the given it is, or −1. Nearer halves come first."""
    boxes: list[Box] = given.tolist()
    sides, middles = (given[:, 3:] - given[:, :3]).T.tolist(), (given[:, :3] + given[:, 3:]).T.tolist()
    following: list[int] = []
    rows: list[int] = []  # in `boxes`, to which those of groups are added

    def arrange(parts: list[int], box: Box) -> None:
        if len(parts) <= _GROUP:
            following.extend(range(len(rows) + 1, len(rows) + 1 + len(parts)))
            rows.extend(parts)
            return
        spans = [box[3] - box[0], box[4] - box[1], box[5] - box[2]]
        axis = spans.index(span := max(spans))
        side, wide = sides[axis], 0.6 * span
        large = [part for part in parts if side[part] > wide]
        if 0 < len(large) < len(parts):  # such as a floor, which would swell every group that held it
            halves = [large, [part for part in parts if not side[part] > wide]]
        else:
            parts = sorted(parts, key=middles[axis].__getitem__, reverse=eye[axis] > (box[axis] + box[axis + 3]) / 2)
            halves = [parts[: len(parts) // 2], parts[len(parts) // 2 :]]
        for half in halves:
            at, box = len(rows), box_union(map(boxes.__getitem__, half))
            if len(half) > 1:
                following.append(0)
                rows.append(len(boxes))
                boxes.append(box)
            arrange(half, box)
            following[at] = len(rows)

    if boxes:
        arrange(list(range(len(given))), box_union(boxes))
    order = np.array(rows, int)
    every = np.concatenate([given, np.array(boxes[len(given) :]).reshape(-1, 6)])
    return every[order], following, np.where(order < len(given), order, -1)
