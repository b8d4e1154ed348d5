"""Reading a shape's text, and working out its numbers at a given time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial, wraps
from typing import Any, ClassVar

import numpy as np

from simloupe.scenes.errors import suggestion
from simloupe.scenes.expressions.operations import NATIVE, PORTABLE, sines_or_cosines
from simloupe.scenes.expressions.reader import Reader, type_name
from simloupe.scenes.expressions.sliders import Slider, usual_step
from simloupe.scenes.expressions.tokens import Token
from simloupe.scenes.expressions.tree import RefusedError, Scalar, in_order
from simloupe.scenes.expressions.vectors import VECTOR_METHODS, spread
from simloupe.scenes.oracle import Numbers
from simloupe.scenes.raymarch.language.files import NEEDS
from simloupe.scenes.raymarch.language.formulas import is_spatial, spatial_steps
from simloupe.scenes.raymarch.language.profiles import FLAT, PROFILES, SWEEPS
from simloupe.scenes.raymarch.language.shapes import COMBINATIONS, METHODS, ZERO, Shape, field, joined
from simloupe.scenes.raymarch.language.solids import SOLIDS

MAX_SLIDERS = 24
SLIDER = "sliders."  # begins the name of a slider's variable
_CHECKING = {"displace": 1e-5, "fold": 1e-5, "twist": 5e-6, "bend": 2e-5, "field": 2e-5}  # seconds for a ray
_CHECKING_A_STEP, _STEPS_FOR_A_NODE = 1e-6, 4
_CHECKING |= {name: solid.seconds_to_check for name, solid in SOLIDS.items()}
_JOIN_SIGNS = {"|": "union", "&": "intersection", "-": "difference"}
_OTHER_NAMES = {
    **dict.fromkeys(("cube", "sdBox"), "box(x, y, z)"),
    **dict.fromkeys(("iTime", "time"), "t"),
    **{"sdSphere": "sphere(radius)", "sdTorus": "torus(radius, tube)", "hull": "union(a, b, smooth=0.5)"},
    **{"linear_extrude": "polygon(…).extrude(height)", "rotate_extrude": "polygon(…).revolve()"},
}
_SPATIAL = ("field", "displace", "colour", "color", "material", "glass")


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
    """The reader of expressions, with shapes and sliders added."""

    functions: ClassVar[dict[str, Callable[..., Any]]] = {
        **Reader.functions,
        **_MAKERS,
        **COMBINATIONS,
        "field": field,
        "slider": slider,
    }
    other_names: ClassVar[dict[str, str]] = {**Reader.other_names, **_OTHER_NAMES}

    def __init__(self) -> None:
        super().__init__(("t", *"xyz"))
        self.sliders: dict[str, Slider] = {}

    def _declared(self, word: Token, slider: Slider) -> Slider:
        """It takes the name of its part, in lower case as every key is."""
        if self._naming is None:
            raise word.mistake("A slider needs a line of its own, as in size = slider(1, 0.5, 2).")
        if (name := self._naming.text.lower()) in self.sliders:
            raise word.mistake(f"There is already a slider {name!r}. Give each its own line and name.")
        if len(self.sliders) == MAX_SLIDERS:
            raise word.mistake(f"A shape may have {MAX_SLIDERS} sliders.")
        self.sliders[name] = replace(slider, uses=frozenset({SLIDER + name}))
        return self.sliders[name]

    def _call(self, word: Token, operands: list[Any], parts: Any) -> Any:
        if word.text in _METHODS and word.text not in {*parts, *self.functions}:
            raise word.mistake(f"{word.text} follows a shape, as in sphere(1).{word.text}(…).")
        return super()._call(word, operands, parts)

    def _invoke(self, word: Token, function: Callable[..., Any], operands: list[Any]) -> Any:
        if word.text in Reader.functions or function in VECTOR_METHODS.values():
            return super()._invoke(word, function, operands)
        spatial = [operand for operand in spread(operands) if isinstance(operand, Scalar) and is_spatial(operand)]
        if word.text in _SPATIAL:
            spatial_steps(*spatial)
        elif spatial:
            reason = "can depend on t alone, or on sliders. x, y and z are for field, displace, colour and material"
            raise word.mistake(f"{word.text} {reason}.")
        value = super()._invoke(word, function, operands)
        if function is slider:
            return self._declared(word, value)
        return replace(value, word=word) if word.text in ("displace", "field", *NEEDS, *PROFILES) else value

    def _require(self, word: Token, value: Any, wanted: Any) -> None:
        if wanted is Shape and isinstance(value, Scalar):
            raise word.mistake(f"{word.text} takes shapes. Name the width of a blend, as in smooth=0.2.")
        super()._require(word, value, wanted)

    def _method(self, word: Token, operands: list[Any]) -> Any:
        if not isinstance(operands[0], Shape):
            return super()._method(word, operands)
        if word.text not in _METHODS:
            raise word.mistake(f"Shapes have no method {word.text!r}. {suggestion(word.text, _METHODS)}")
        return self._invoke(word, _METHODS[word.text], operands)

    def _operator(self, word: Token, operands: list[Any]) -> Any:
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


def _formula_steps(node: Shape) -> int:
    """Of those beyond a short formula's, which is counted with its node."""
    steps = spatial_steps(node.numbers[0]) if node.kind in ("field", "displace") else ()
    return max(sum(10 if step.operation.startswith("noise") else 1 for step, _ in steps) - 20, 0)


class ShapeTree:
    """A shape that has been read, as the parts of which it is a hard union."""

    def __init__(self, text: str) -> None:
        reader = _ShapeReader()
        (shape, word), self.sliders = reader.read(text), reader.sliders
        if not isinstance(shape, Shape):
            raise word.mistake(f"This is {type_name(shape)}, and a shape such as sphere(1) is needed.")
        self.parts = shape.parts
        self.moving = {part for part in self.parts if any("t" in n.uses for one in walk(part) for n in one.numbers)}
        if flat := next((node.word for node in walk(shape) if node.kind == FLAT), None):
            raise flat.mistake(f"{flat.text} is flat. Follow it with .extrude(height) or .revolve().")
        self.file_words = [node.word for node in walk(shape) if node.word and node.word.text in NEEDS]
        self.has_a_field = any(node.kind == "field" for node in walk(shape))
        formulas = {part: [_formula_steps(node) for node in walk(part)] for part in self.parts}
        self.work = [part.nodes + sum(formulas[part]) // _STEPS_FOR_A_NODE for part in self.parts]  # in nodes
        self.seconds_to_check_a_ray = 1e-5 + sum(_CHECKING.get(node.kind, 4e-7) for node in walk(shape))
        self.seconds_to_check_a_ray += _CHECKING_A_STEP * sum(map(sum, formulas.values()))
        self.places = {node: at for at, node in enumerate(_uniform(self.parts))}
        self.varies = np.array([bool(node.uses) for node in self.places])
        self._constants = np.array([node.value for node in self.places])
        self._variables = {at: min(node.uses) for node, at in self.places.items() if node.operation == "variable"}
        # Steps of one kind and depth are done as one array, so that a hundred sines cost no more than one. Those of a
        # series wait for all the plain arithmetic that can come before them.
        depths: dict[Scalar, tuple[int, int]] = {}
        batches = defaultdict(list)
        for node in self.places:
            series, steps = max((depths[operand] for operand in node.operands), default=(0, 0))
            plain = not node.operands or PORTABLE[node.operation] is NATIVE[node.operation]
            depths[node] = (series, steps + 1) if plain else (series + 1, 0)
            if node.operands:
                name = "sin or cos" if node.operation in ("sin", "cos") else node.operation
                batches[depths[node], name].append(node)
        self._batches = [self._batch(nodes) for _, nodes in sorted(batches.items())]

    def _batch(self, nodes: list[Scalar]) -> tuple[Callable[..., Numbers], tuple[Any, ...]]:
        """Their operation, and the places of their results and of their operands."""
        places = tuple(np.array([[self.places[one] for one in (node, *node.operands)] for node in nodes]).T.copy())
        if nodes[0].operation in ("sin", "cos"):
            return partial(sines_or_cosines, np.array([node.operation == "sin" for node in nodes])), places
        return PORTABLE[nodes[0].operation], places

    def values_at(self, variables: Mapping[str, float]) -> Numbers:
        """Of every number that is the same throughout space, at its place, with the same bits on every machine."""
        values = self._constants.copy()
        values[list(self._variables)] = [variables[name] for name in self._variables.values()]
        with np.errstate(all="ignore"):
            for operation, (results, *operands) in self._batches:
                values[results] = operation(*[values[operand] for operand in operands])
        return values

    def numbers_at(self, variables: Mapping[str, float]) -> dict[Scalar, float]:
        return dict(zip(self.places, self.values_at(variables).tolist(), strict=True))

    def selecting(self, parts: Iterable[Shape]) -> Callable[[Numbers], dict[Scalar, float]]:
        """Gives what picks some parts' numbers from the values."""
        nodes = _uniform(parts)
        places = np.array([self.places[node] for node in nodes], int)
        return lambda values: dict(zip(nodes, values[places].tolist(), strict=True))


def _uniform(parts: Iterable[Shape]) -> list[Scalar]:
    """The numbers that are the same throughout space, and all that they are made from."""
    every = in_order(number for part in parts for node in walk(part) for number in node.numbers)
    return [node for node in every if not is_spatial(node)]


read_shape = lru_cache(maxsize=8)(ShapeTree)
ALL_FUNCTIONS, ALL_METHODS = _ShapeReader.functions, _METHODS
