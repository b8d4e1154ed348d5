"""From a placed shape to instructions for the kernels."""

import math
from collections import Counter
from collections.abc import Callable, Mapping

from simloupe.kernels.raymarch.fields import MATERIAL
from simloupe.kernels.raymarch.instructions import CODES, INSTRUCTIONS
from simloupe.scenes.expressions.tree import Scalar
from simloupe.scenes.raymarch.compiler.placing import Placed, Transform
from simloupe.scenes.raymarch.language.files import Table
from simloupe.scenes.raymarch.language.formulas import spatial_steps
from simloupe.scenes.raymarch.language.shapes import WARPS
from simloupe.scenes.raymarch.language.solids import Primitive

_CODE = {name: code for code, name in enumerate(INSTRUCTIONS)}
_SIGNS = {"union": (1.0, 1.0), "intersection": (-1.0, -1.0), "difference": (-1.0, 1.0)}


class Assembler:
    """Writes one part's instructions.

    `shaping` gives a shape's field, and `painting` gives its material as well. Rows from `free` up may be used.
    """

    def __init__(self, numbers: Mapping[Scalar, float], place: Callable[[Table], int], *union: Placed) -> None:
        self._numbers, self._place = numbers, place
        self.shaping: list[float] = []
        self.painting: list[float] = []
        self.form: list[int] = []  # the instructions alone
        self.add(union[0])
        for other in union[1:]:
            self.join("union", other)

    def _emit(self, name: str, *numbers: float, row: int = 0) -> None:
        words = (_CODE[name] + CODES * row, *numbers)
        self.shaping += words
        self.painting += words
        self.form.append(_CODE[name] + CODES * row)

    def _paint(self, name: str, *numbers: float, row: int = 0) -> None:
        self.painting += (_CODE[name] + CODES * row, *numbers)
        self.form.append(_CODE[name] + CODES * row)

    def add(self, node: Placed, free: int = 0) -> None:
        kind, frame, own = node.shape.kind, node.frame, node.numbers
        if not node.children:
            if node.solid:
                self._solid(node.solid, frame)
            else:
                self._formulas(node.shape.numbers[:1], frame, free, lambda _: self._emit("affine", frame.gain, -0.0))
            self._paint("material", *[0.0 if part is math.nan else part for part in node.material])  # tinted later
        elif kind in _SIGNS:
            self.add(node.children[0], free)
            for child in node.children[1:]:
                self.join(kind, child, own[0] * frame.gain if own else 0.0, free)
        elif kind in WARPS:
            self._emit("enter", *frame.numbers, row=free)
            if kind == "twist":
                self._emit("twist", *own)
            elif kind == "bend":
                self._emit("bend", *own, 1 / own[0])
            else:
                self._emit("repeat", *own, *(period and 1 / period for period in own))
            self.add(node.children[0], free + 3)
            self._emit("leave", row=free)
        else:
            self.add(node.children[0], free)
            self._modify(node, free)

    def join(self, kind: str, other: Placed, width: float = 0.0, free: int = 0) -> None:
        self._emit("save", row=free)
        self._paint("save_material", row=free)
        self.add(other, free + 1 + MATERIAL)
        self._paint("mix_materials", *_SIGNS[kind], width, row=free)
        instruction, signs = ("cut", ()) if kind == "difference" else ("join", _SIGNS[kind])
        self._emit(instruction, *signs, width, 0.25 / max(width, 1e-30), row=free)

    def _modify(self, node: Placed, free: int) -> None:
        kind, frame = node.shape.kind, node.frame
        if kind == "shell":
            self._emit("abs")
            self._emit("affine", 1.0, -node.numbers[0] / 2 * frame.gain)
            return
        length = len(self.shaping)
        self._emit("save", row=free)
        if kind == "displace":
            self._formulas(node.shape.numbers[:1], frame, free + 1, lambda _: self._emit("affine", frame.gain, -0.0))
            self._emit("add", row=free)
            return
        self._formulas(node.shape.numbers, frame, free + 1, lambda at: self._emit("tint", row=node.shape.detail + at))
        self._emit("fetch", row=free)
        del self.shaping[length:]

    def _solid(self, solid: Primitive, frame: Transform) -> None:
        name, numbers, gain = solid.instruction, solid.numbers, frame.gain
        if name == "linear":
            x, y, z, offset = frame.rows[1]
            self._emit(name, x * gain, y * gain, z * gain, (offset - numbers[0]) * gain)
        elif name == "sphere" and frame.is_similar:  # it needs no frame, unless it is stretched
            self._emit(name, *(row[3] for row in frame.inverse()), numbers[0] * gain)
        elif name == "sphere":
            self._emit("box", *frame.numbers, gain, 0.0, 0.0, 0.0, *numbers)
        else:
            frame = frame if isinstance(solid.scale, float) and solid.scale == 1 else frame.grown(solid.scale)
            self._emit(name, *frame.numbers, frame.gain, *([self._place(solid.table)] if solid.table else ()), *numbers)

    def _formulas(self, formulas: tuple[Scalar, ...], frame: Transform, free: int, use: Callable[[int], None]) -> None:
        """Calls `use` with the number of each, once it is the value.

        Whatever is linear in the point is never stored: one instruction gives it wherever it is needed.
        """
        steps, spare, first = spatial_steps(*formulas), (free, free + 1), free + 2
        lines: dict[Scalar, tuple[float, ...]] = {}
        rows: dict[Scalar, int] = {}
        current: Scalar | None = None  # what the interpreter holds
        uses = Counter(operand for node, _ in steps for operand in node.operands)
        uses.update(formulas if len(formulas) > 1 else ())

        def line_of(node: Scalar) -> tuple[float, ...] | None:
            return (0.0, 0.0, 0.0, self._numbers[node]) if node in self._numbers else lines.get(node)

        def load(node: Scalar) -> None:
            nonlocal current
            if line := line_of(node):
                self._emit("linear", *line)
            elif node is not current:
                self._emit("fetch", row=rows[node])
            current = node

        def stored(node: Scalar, scratch: int, adjacent: bool) -> int:
            if node in rows and not adjacent:
                return rows[node]
            load(node)
            self._emit("save", row=scratch)
            return scratch

        for at, (node, row) in enumerate(steps):
            if node.operation == "variable":
                lines[node] = frame.rows["xyz".index(min(node.uses))]
                continue
            if affine := self._as_affine(node):
                operand, factor, offset = affine
                if line := lines.get(operand):
                    lines[node] = (*(part * factor for part in line[:3]), line[3] * factor + offset)
                    continue
                load(operand)
                self._emit("affine", factor, offset)
            else:
                *earlier, last = node.operands
                places = [stored(one, scratch, len(earlier) > 1) for one, scratch in zip(earlier, spare, strict=False)]
                load(last)
                self._emit(node.operation, row=places[0] if places else 0)
            current, following = node, steps[at + 1][0].operands if at + 1 < len(steps) else ()
            if uses[node] > (len(following) == 1 and following[0] is node):
                rows[node] = first + row
                self._emit("save", row=rows[node])
        for at, formula in enumerate(formulas):
            load(formula)
            use(at)

    def _as_affine(self, node: Scalar) -> tuple[Scalar, float, float] | None:
        """An operand, a factor and an offset, if the step is no more than that."""
        if node.operation == "neg":
            return node.operands[0], -1.0, 0.0
        if node.operation in ("add", "sub", "mul", "div"):
            left, right = node.operands
            if (number := self._numbers.get(right)) is not None and (number or node.operation != "div"):
                forms = {"add": (1.0, number), "sub": (1.0, -number), "mul": (number, 0.0)}
                return left, *(forms.get(node.operation) or (1 / number, 0.0))
            if (number := self._numbers.get(left)) is not None and node.operation != "div":
                return right, *{"add": (1.0, number), "sub": (-1.0, number), "mul": (number, 0.0)}[node.operation]
        return None
