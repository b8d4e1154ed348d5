"""Shapes as immutable trees, and the language's operations on them. Their numbers are expressions."""

import dataclasses
import math
from collections.abc import Callable
from itertools import product

from simloupe.scenes.expressions.functions import choose, cos, floor, greatest, hypot, least, less, sin
from simloupe.scenes.expressions.sliders import highest
from simloupe.scenes.expressions.tokens import Token
from simloupe.scenes.expressions.tree import RefusedError, Scalar, applied, scalar
from simloupe.scenes.expressions.vectors import as_colour, spread

MAX_SOLIDS, MAX_NODES, MAX_DEPTH, MAX_HELD = 512, 4096, 100, 10
JOINS = ("union", "intersection", "difference")
PLACINGS = ("move", "turn", "scale", "reflect")
WARPS = ("twist", "bend", "fold")
ZERO, _ONE, _CROWN_GLASS = scalar(0), scalar(1), scalar(1.5)
_SLIGHTEST_BEND = 1e-6
ALL_AXES = frozenset(range(3))


@dataclasses.dataclass(frozen=True, eq=False)
class Shape:
    """A solid, or an operation on its children."""

    kind: str
    numbers: tuple[Scalar, ...] = ()
    children: tuple["Shape", ...] = ()
    detail: int = 0  # a turn's axis, or the first part of the material that a paint sets
    mirrors: frozenset[int] = frozenset()  # axes along which it is known to be symmetric
    word: Token | None = None  # where a displacement, a profile or a file's solid was written
    solids: int = dataclasses.field(init=False)  # these count a named part at each use
    nodes: int = dataclasses.field(init=False)
    depth: int = dataclasses.field(init=False)
    held: int = dataclasses.field(init=False)  # results and points that wait while an inner shape is worked out

    def __post_init__(self) -> None:
        children = self.children
        waits = [at > 0 or self.kind in WARPS for at in range(len(children))]
        for name, value, limit, excess in (
            ("solids", sum(child.solids for child in children) or 1, MAX_SOLIDS, "has more than {} solids"),
            ("nodes", 1 + sum(child.nodes for child in children), MAX_NODES, "has more than {} solids and operations"),
            ("depth", 1 + max((child.depth for child in children), default=0), MAX_DEPTH, "is over {} operations deep"),
            (
                "held",
                max((child.held + wait for child, wait in zip(children, waits, strict=True)), default=0),
                MAX_HELD,
                "nests combinations, twists, bends and repeats more than {} deep",
            ),
        ):
            if value > limit:
                raise RefusedError(f"This shape {excess.format(limit)}. Simplify it.")
            object.__setattr__(self, name, value)

    @property
    def parts(self) -> tuple["Shape", ...]:
        """What it is a hard union of."""
        return self.children if self.kind == "union" and not self.numbers else (self,)


def size(name: str, value: Scalar, lowest: float = 0.0) -> Scalar:
    """One that depends on time may shrink to nothing, and stays there while it is negative."""
    if not value.uses and value.value < lowest:
        raise RefusedError(f"{name} must be {'positive' if lowest else 'zero or more'}, and it is {value.value:g}.")
    return greatest(value, lowest)


def positive(name: str, value: Scalar) -> Scalar:
    return size(name, value, 1e-6)


def whole(name: str, value: Scalar, lowest: int, highest: int) -> Scalar:
    if not value.uses and value.value not in range(lowest, highest + 1):
        raise RefusedError(f"{name} must be a whole number from {lowest} to {highest}.")
    return least(greatest(floor(value), lowest), highest)


def _numbered(count: Scalar) -> tuple[Scalar, list[Scalar]]:
    """A count of copies, and each one's number. There are as many as a slider allows, and the spare repeat the last."""
    count, most = whole("count", count, 1, MAX_SOLIDS), highest(count)
    if most >= MAX_SOLIDS + 1:
        raise RefusedError(f"A count of copies must be a number or a slider, and at most {MAX_SOLIDS}.")
    return count, [least(at, count - 1) for at in range(int(max(most, 1)))]


def _is_zero(value: Scalar) -> bool:
    return not value.uses and value.value == 0


def joined(kind: str, shapes: tuple[Shape, ...], smooth: Scalar = ZERO) -> Shape:
    """Chains become one wide node, so that a long scene is not a deep one."""
    mirrors = frozenset.intersection(*(shape.mirrors for shape in shapes))
    if not _is_zero(smooth):
        return Shape(kind, (size("smooth", smooth),), shapes, mirrors=mirrors)
    if kind == "union":
        shapes = tuple(part for shape in shapes for part in shape.parts)
    elif shapes[0].kind == kind and not shapes[0].numbers:
        shapes = (*shapes[0].children, *shapes[1:])
    return Shape(kind, (), shapes, mirrors=mirrors) if len(shapes) > 1 else shapes[0]


def _over_parts(shape: Shape, kind: str, numbers: tuple[Scalar, ...], keeps: frozenset[int], detail: int = 0) -> Shape:
    """Applied to each part of a union, so that each can still have its own bounds."""
    return joined("union", tuple(Shape(kind, numbers, (part,), detail, part.mirrors & keeps) for part in shape.parts))


def move(shape: Shape, x: Scalar = ZERO, y: Scalar = ZERO, z: Scalar = ZERO) -> Shape:
    return _over_parts(shape, "move", (x, y, z), frozenset(axis for axis in range(3) if _is_zero((x, y, z)[axis])))


def rotate(shape: Shape, x: Scalar = ZERO, y: Scalar = ZERO, z: Scalar = ZERO) -> Shape:
    for axis, degrees in enumerate((x, y, z)):
        if not _is_zero(degrees):
            angle = degrees * (math.pi / 180)
            shape = _over_parts(shape, "turn", (angle, sin(angle), cos(angle)), frozenset({axis}), axis)
    return shape


def scale(shape: Shape, *factors: Scalar) -> Shape:
    if len(factors) not in (1, 3):
        raise RefusedError("Write this as scale(factor) or scale(x, y, z).")
    sizes = tuple(positive("A scale", factor) for factor in factors)
    return _over_parts(shape, "scale", (sizes * 3)[:3], ALL_AXES)


def repeat(shape: Shape, x: Scalar = ZERO, y: Scalar = ZERO, z: Scalar = ZERO) -> Shape:
    """Folding space into one cell tears the field of a lopsided shape. Two interleaved lattices mend the tear."""
    choices = []
    for axis, period in enumerate((x, y, z)):
        period = period if _is_zero(period) else positive("A period", period)
        seamless = axis in shape.mirrors or _is_zero(period)
        choices.append([(period, ZERO)] if seamless else [(period * 2, ZERO), (period * 2, period)])
    lattices = [
        move(Shape("fold", periods, (shape,), mirrors=shape.mirrors), *shifts)
        for periods, shifts in (zip(*choice, strict=True) for choice in product(*choices))
    ]
    # A blend of no width keeps them in one part: a ray that was marched through one alone would meet its tears.
    return Shape("union", (ZERO,), tuple(lattices), mirrors=shape.mirrors) if len(lattices) > 1 else lattices[0]


def copies(shape: Shape, count: Scalar, x: Scalar = ZERO, y: Scalar = ZERO, z: Scalar = ZERO) -> Shape:
    count, numbers = _numbered(count)
    places = [at - (count - 1) / 2 for at in numbers]
    return _gathered(shape, places, lambda place: move(shape, *(_times(step, place) for step in (x, y, z))))


def _times(step: Scalar, place: Scalar) -> Scalar:
    return ZERO if _is_zero(step) and place.uses else step * place


def ring(shape: Shape, count: Scalar) -> Shape:
    count, numbers = _numbered(count)
    return _gathered(shape, [at * 360 / count for at in numbers], lambda angle: rotate(shape, y=angle))


def _gathered(shape: Shape, places: list[Scalar], copy: Callable[[Scalar], Shape]) -> Shape:
    if len(places) * shape.solids > MAX_SOLIDS:  # before they are made
        raise RefusedError(f"This shape has more than {MAX_SOLIDS} solids. Use repeat for an endless pattern.")
    return joined("union", tuple(map(copy, places)))


def colour(shape: Shape, *rgb: Scalar | str) -> Shape:
    given = spread([as_colour(part) for part in rgb])
    given *= 3 if len(given) == 1 else 1  # a grey
    numbers = tuple(part for part in given if isinstance(part, Scalar))
    if len(given) != 3 or len(numbers) != 3 or any(not 0 <= part.value <= 1 for part in numbers):
        raise RefusedError('Write this as colour("#ff8800"), or as colour(red, green, blue) with each from 0 to 1.')
    return _over_parts(shape, "paint", numbers, ALL_AXES)


def material(
    shape: Shape, gloss: Scalar = _ONE, metal: Scalar = ZERO, glow: Scalar = ZERO, roughness: Scalar = ZERO
) -> Shape:
    gloss = gloss if _is_zero(roughness) else gloss - roughness
    return _over_parts(shape, "paint", (gloss, metal, glow, ZERO), ALL_AXES, 3)


def glass(shape: Shape, ior: Scalar = _CROWN_GLASS, roughness: Scalar = ZERO) -> Shape:
    if not ior.uses and not 1 <= ior.value <= 4:
        raise RefusedError("ior, the index of refraction, must be from 1 to 4. Water's is 1.33, and glass's is 1.5.")
    return _over_parts(shape, "paint", (_ONE - roughness, ZERO, ZERO, least(greatest(ior, 1), 4)), ALL_AXES, 3)


def _slope(slope: Scalar) -> Scalar:
    if slope.uses & set("xyz"):
        raise RefusedError("slope is one bound for all of space, so it cannot depend on x, y or z.")
    return size("slope", slope)


def field(distance: Scalar, slope: Scalar = ZERO) -> Shape:
    if not (axes := {axis for axis in range(3) if "xyz"[axis] in distance.uses}):
        raise RefusedError("field needs a formula in x, y and z that is negative inside, as in field(length(p) - 1).")
    return Shape("field", (distance, _slope(slope)), mirrors=ALL_AXES - axes)


def displace(shape: Shape, amount: Scalar, slope: Scalar = ZERO) -> Shape:
    kept = frozenset(axis for axis in shape.mirrors if "xyz"[axis] not in amount.uses)
    return Shape("displace", (amount, _slope(slope)), (shape,), mirrors=kept)


def shell(shape: Shape, thickness: Scalar) -> Shape:
    return Shape("shell", (size("thickness", thickness),), (shape,), mirrors=shape.mirrors)


def twist(shape: Shape, degrees: Scalar) -> Shape:
    return Shape("twist", (degrees * (math.pi / 180),), (shape,))


def bend(shape: Shape, degrees: Scalar) -> Shape:
    """The slightest bend stands in for none, whose circle would have no radius."""
    rate = degrees * (math.pi / 180)
    curvature = choose(less(applied("abs", rate), _SLIGHTEST_BEND), _SLIGHTEST_BEND, rate)
    return Shape("bend", (curvature,), (shape,), mirrors=shape.mirrors - {1})


def mirror(shape: Shape, x: Scalar = ZERO, y: Scalar = ZERO, z: Scalar = ZERO, keep: Scalar = _ONE) -> Shape:
    if keep.uses or all(map(_is_zero, (x, y, z))):
        raise RefusedError("Give the direction that the mirror faces, as in mirror(x=1), and keep=true or keep=false.")
    kept, norm = frozenset(axis for axis in range(3) if _is_zero((x, y, z)[axis])), hypot(x, y, z)
    image = _over_parts(shape, "reflect", (x / norm, y / norm, z / norm), kept)
    return joined("union", (shape, image)) if keep.value else image


def _joining(kind: str) -> Callable[..., Shape]:
    def join(shape: Shape, *others: Shape, smooth: Scalar = ZERO) -> Shape:
        return joined(kind, (shape, *others), smooth)

    return join


COMBINATIONS = {kind: _joining(kind) for kind in JOINS}
METHODS: dict[str, Callable[..., Shape]] = {
    **{method.__name__: method for method in (move, rotate, scale, twist, repeat, copies, ring, shell, displace)},
    **{"bend": bend, "mirror": mirror, "translate": move},
    **{"colour": colour, "color": colour, "material": material, "glass": glass},
    **COMBINATIONS,
}
