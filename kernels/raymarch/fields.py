"""How a kernel evaluates a shape, whether its tape is interpreted or has been compiled.

A tape holds a hierarchy of boxes in depth-first order, and then the instructions of its parts.
"""

from collections.abc import Callable
from typing import TypeAlias

import taichi as ti

from simloupe.kernels.annotations import Array, Value
from simloupe.kernels.raymarch.packets import Packet

# A node: its box's low and high corners, and the node that follows if the box is missed. A part adds where its shape's
# instructions start (0 for a group), where those that also paint start and end, 1 over its field's steepest slope, and
# the number of its routine in a compiled program.
NODE = 12
FOLLOWING, SHAPING, PAINTING, END, PER_SLOPE, ROUTINE = range(6, NODE)
MATERIAL = 7  # red, green, blue, gloss, metal, glow, and the index of refraction, which is 0 if it is opaque


class Field:
    """`enter` a part's node, and then set each lane's `point` and evaluate, as often as is needed.

    A kernel holds a copy of the whole field for each place at which it is evaluated, so keep those few.
    """

    is_short = False  # whether more copies would cost little

    def __init__(self, packet: Packet, tape: Array, grid: Array, paints: bool) -> None:
        self._packet, self._lanes, self._tape, self._samples, self._paints = packet, packet.lanes, tape, grid, paints
        self.point, self.value, self.material = packet.array(3), packet.array(), packet.array(MATERIAL)
        # Where a cutter's face lies on the face that it cuts, the field falls to zero though nothing is there. This is
        # the last value that came about so, negated if the point was outside the cut.
        self.mouth = packet.array()

    def enter(self, node: Value) -> None:
        raise NotImplementedError

    def evaluate(self, painted: Value) -> None:
        """`surface` if `painted`, and else `distance`."""
        raise NotImplementedError

    @ti.func
    def distance(self) -> None:
        """Leaves the part's field in `value`."""
        self.evaluate(False)

    @ti.func
    def surface(self) -> None:
        """Fills `material` as well, in a field that `paints`."""
        self.evaluate(True)


# What a kernel takes as its first argument, a `Static`, and calls with a packet, a tape, a grid and `paints`.
Program: TypeAlias = Callable[[Packet, Array, Array, bool], Field]
