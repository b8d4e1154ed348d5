"""Reading a shape's text, and working out its numbers at a given time."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, wraps
from typing import Any, ClassVar

import numpy as np

from simloupe.scenes.errors import suggestion
from simloupe.scenes.expressions.functions import FUNCTIONS
from simloupe.scenes.expressions.operations import PORTABLE
from simloupe.scenes.expressions.reader import Reader, described
from simloupe.scenes.expressions.sliders import Slider, usual_step
from simloupe.scenes.expressions.syntax import Word
from simloupe.scenes.expressions.tree import Scalar, in_order
from simloupe.scenes.raymarch.language.files import NEEDS
from simloupe.scenes.raymarch.language.profiles import FLAT, PROFILES, SWEEPS
from simloupe.scenes.raymarch.language.shapes import COMBINATIONS, METHODS, ZERO, RefusedError, Shape, joined
from simloupe.scenes.raymarch.language.solids import SOLIDS

SPACE = frozenset("xyz")
MAX_SPATIAL_STEPS, MAX_WAITING = 200, 20  # of one formula in x, y and z: its steps, and values that wait at once
MAX_SLIDERS = 24
SLIDER = "sliders."  # begins the name of a slider's variable
_CHECKING = {"displace": 1e-5, "fold": 1e-5, "twist": 5e-6}  # seconds for a ray
_CHECKING |= {name: solid.seconds_to_check for name, solid in SOLIDS.items()}
_JOIN_SIGNS = {"|": "union", "&": "intersection", "-": "difference"}
_SPATIAL = ("displace", "colour", "color", "material", "glass")


def is_spatial(number: Scalar) -> bool:
    return not number.uses.isdisjoint(SPACE)


@lru_cache(maxsize=4096)
def spatial_steps(result: Scalar) -> tuple[tuple[Scalar, int], ...]:
    """The steps of a formula that vary in space, each with a row that is its own while it waits."""
    nodes = [node for node in in_order([result]) if is_spatial(node)]
    if len(nodes) > MAX_SPATIAL_STEPS:
        raise RefusedError(f"A formula in x, y and z may have {MAX_SPATIAL_STEPS} steps. Simplify this one.")
    last_use = {operand: node for node in nodes for operand in node.operands}
    waiting: dict[Scalar, int] = {}
    steps = []
    for node in nodes:
        waiting = {held: row for held, row in waiting.items() if last_use[held] is not node}
        waiting[node] = min(set(range(len(waiting) + 1)) - set(waiting.values()))
        if len(waiting) > MAX_WAITING:
            raise RefusedError(f"This formula holds more than {MAX_WAITING} values at once. Simplify it.")
        steps.append((node, waiting[node]))
    return tuple(steps)


def slider(start: Scalar, low: Scalar, high: Scalar, step: Scalar = ZERO) -> Slider:
    """A number with a control in the window, as in size = slider(1, 0.5, 2)."""
    if start.uses | low.uses | high.uses | step.uses:
        raise RefusedError("A slider's own numbers cannot depend on t or on another slider.")
    if not low.value <= start.value <= high.value or low.value == high.value:
        raise RefusedError("Write this as slider(start, low, high), with low below high, and start between them.")
    if step.value and not 1 <= (high.value - low.value) / step.value <= 1e6:
        raise RefusedError("A slider's step must be positive, and fit between its limits at most a million times.")
    numbers = (start.value, low.value, high.value)
    return Slider("variable", (), 0.0, frozenset(), *numbers, step.value or usual_step(*numbers))


def _making(kind: str) -> Callable[..., Shape]:
    read, mirrors = SOLIDS[kind].read, SOLIDS[kind].mirrors
    assert read
    return wraps(read)(lambda *given, **named: Shape(kind, read(*given, **named), mirrors=mirrors))


_METHODS = METHODS | SWEEPS
_MAKERS = {kind: _making(kind) for kind, solid in SOLIDS.items() if solid.read} | PROFILES
_MAKERS["rounded_box"] = lambda x, y, z, rounding: _MAKERS["box"](x, y, z, rounding)


class _ShapeReader(Reader):
    functions: ClassVar[dict[str, Callable[..., Any]]] = FUNCTIONS | _MAKERS | COMBINATIONS | {"slider": slider}

    def __init__(self) -> None:
        super().__init__(("t", *"xyz"))
        self.sliders: dict[str, Slider] = {}

    def _declared(self, word: Word, slider: Slider) -> Slider:
        """It takes the name of its part, in lower case as every key is."""
        if self._naming is None or self._depth:
            raise word.mistake("A slider needs a line of its own, as in size = slider(1, 0.5, 2).")
        if (name := self._naming.text.lower()) in self.sliders:
            raise word.mistake(f"There is already a slider {name!r}. Give each its own line and name.")
        if len(self.sliders) == MAX_SLIDERS:
            raise word.mistake(f"A shape may have {MAX_SLIDERS} sliders.")
        self.sliders[name] = replace(slider, uses=frozenset({SLIDER + name}))
        return self.sliders[name]

    def _meaning(self, word: Word, operands: list[Any], parts: Any) -> Any:
        try:
            return super()._meaning(word, operands, parts)
        except RefusedError as error:
            raise word.mistake(str(error)) from None

    def _call(self, word: Word, operands: list[Any], parts: Any) -> Any:
        if word.text in _METHODS and word.text not in {*parts, *self.functions}:
            raise word.mistake(f"{word.text} follows a shape, as in sphere(1).{word.text}(…).")
        return super()._call(word, operands, parts)

    def _invoke(self, word: Word, function: Callable[..., Any], operands: list[Any]) -> Any:
        spatial = [operand for operand in operands if isinstance(operand, Scalar) and is_spatial(operand)]
        if word.text in _SPATIAL:
            for number in spatial:
                spatial_steps(number)
        elif spatial and word.text not in FUNCTIONS:
            raise word.mistake(
                f"{word.text} can depend on t alone, or on sliders. x, y and z are for displace, colour and material."
            )
        value = super()._invoke(word, function, operands)
        if function is slider:
            return self._declared(word, value)
        return replace(value, word=word) if word.text in ("displace", *NEEDS, *PROFILES) else value

    def _require(self, word: Word, value: Any, wanted: Any) -> None:
        if wanted is Shape and isinstance(value, Scalar):
            raise word.mistake(f"{word.text} takes shapes. Name the width of a blend, as in smooth=0.2.")
        super()._require(word, value, wanted)

    def _method(self, word: Word, operands: list[Any]) -> Any:
        if not isinstance(operands[0], Shape):
            return super()._method(word, operands)
        if word.text not in _METHODS:
            raise word.mistake(f"Shapes have no method {word.text!r}. {suggestion(word.text, _METHODS)}")
        return self._invoke(word, _METHODS[word.text], operands)

    def _operator(self, word: Word, operands: list[Any]) -> Any:
        if not any(isinstance(operand, Shape) for operand in operands):
            return super()._operator(word, operands)
        if word.kind != "binary" or word.text not in _JOIN_SIGNS or not all(isinstance(one, Shape) for one in operands):
            raise word.mistake("Shapes combine only with shapes: by | (union), & (intersection) or - (difference).")
        return joined(_JOIN_SIGNS[word.text], tuple(operands))


def walk(shape: Shape) -> Iterator[Shape]:
    waiting = [shape]
    while waiting:
        yield (shape := waiting.pop())
        waiting.extend(shape.children)


class ShapeTree:
    """A shape that has been read, as the parts of which it is a hard union."""

    def __init__(self, text: str) -> None:
        reader = _ShapeReader()
        (shape, word), self.sliders = reader.read(text), reader.sliders
        if not isinstance(shape, Shape):
            raise word.mistake(f"This is {described(shape)}, and a shape such as sphere(1) is needed.")
        self.parts = shape.parts
        self.moving = {part for part in self.parts if any("t" in n.uses for one in walk(part) for n in one.numbers)}
        if flat := next((node.word for node in walk(shape) if node.kind == FLAT), None):
            raise flat.mistake(f"{flat.text} is flat. Follow it with .extrude(height) or .revolve().")
        self.file_words = [node.word for node in walk(shape) if node.word and node.word.text in NEEDS]
        self.seconds_to_check_a_ray = 1e-5 + sum(_CHECKING.get(node.kind, 4e-7) for node in walk(shape))
        every = in_order(number for node in walk(shape) for number in node.numbers)
        self._nodes = [node for node in every if not is_spatial(node)]
        places = {node: at for at, node in enumerate(self._nodes)}
        self._constants = np.array([node.value for node in self._nodes])
        self._variables = {places[node]: min(node.uses) for node in self._nodes if node.operation == "variable"}
        # Steps of one kind and depth are done as one array, so that a hundred sines cost no more than one.
        depths: dict[Scalar, int] = {}
        batches = defaultdict(list)
        for node in self._nodes:
            depths[node] = 1 + max((depths[operand] for operand in node.operands), default=-1)
            if node.operands:
                batches[depths[node], node.operation].append([places[one] for one in (node, *node.operands)])
        self._batches = [(PORTABLE[name], np.array(rows).T) for (_, name), rows in sorted(batches.items())]

    def numbers_at(self, variables: Mapping[str, float]) -> dict[Scalar, float]:
        """Every number that is the same throughout space, with the same bits on every machine."""
        values = self._constants.copy()
        values[list(self._variables)] = [variables[name] for name in self._variables.values()]
        with np.errstate(all="ignore"):
            for operation, (results, *operands) in self._batches:
                values[results] = operation(*(values[operand] for operand in operands))
        return dict(zip(self._nodes, values.tolist(), strict=True))


read_shape = lru_cache(maxsize=8)(ShapeTree)
ALL_FUNCTIONS, ALL_METHODS = _ShapeReader.functions, _METHODS
