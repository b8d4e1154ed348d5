"""What statements mean. A subclass adds values of other types, such as shapes."""

import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from simloupe.scenes.errors import guess, suggestion
from simloupe.scenes.expressions.functions import CONSTANTS, FUNCTIONS, OPERATORS, choose, equal, less
from simloupe.scenes.expressions.sliders import highest
from simloupe.scenes.expressions.statements import Statement, statements
from simloupe.scenes.expressions.syntax import MAX_NESTING
from simloupe.scenes.expressions.tokens import Token
from simloupe.scenes.expressions.tree import RefusedError, Scalar, scalar, variable
from simloupe.scenes.expressions.vectors import (
    VECTOR_FUNCTIONS,
    VECTOR_METHODS,
    Vector,
    as_colour,
    componentwise,
    spread,
)

MAX_WORDS = 20_000  # read in all, counting a function's at each call and a loop's at each turn
MAX_TURNS = 512
_LARGEST = 3.4e38  # kernels work in float32
_OF_A_POINT = ("hypot", "noise", "hash")  # of the functions of numbers, these take a vector's parts all together
_signature = cache(inspect.signature)


class _Defined(NamedTuple):
    """A function of the user's. It sees only the parts above it, so it cannot call itself."""

    statement: Statement
    parts: Mapping[str, Any]


class _Loop(NamedTuple):
    """A loop is written out in full. Once it may have ended, what it sets is chosen by whether it is still `going`."""

    outer: frozenset[str]  # the names that were set before it
    going: Scalar


class Reader:
    """Turns an expression's text into a tree of values."""

    functions: ClassVar[Mapping[str, Callable[..., Any]]] = FUNCTIONS | VECTOR_FUNCTIONS
    other_names: ClassVar[Mapping[str, str]] = {"lerp": "mix", "norm": "length", "frac": "fract", "random": "hash"}

    def __init__(self, variables: tuple[str, ...]) -> None:
        self._variables = {name: variable(name) for name in variables}
        self._words = self._depth = 0
        self._naming: Token | None = None  # the part that is being read, if it is in no function or loop

    def read(self, text: str) -> tuple[Any, Token]:
        """The value of the last statement, and the word that gave it."""
        parts: dict[str, Any] = {name: scalar(value) for name, value in CONSTANTS.items()} | self._variables
        if len(point := tuple(self._variables[name] for name in "xyz" if name in self._variables)) > 1:
            parts = {"p": Vector(point)} | parts
        found = statements(text)
        return self._block(found, parts, []), found[-1].words[-1]

    def _block(self, block: Sequence[Statement], parts: dict[str, Any], loops: list[_Loop]) -> Any:
        value: Any = None
        for statement in block:
            name = statement.first
            self._naming = name if statement.kind == "part" and not (loops or self._depth) else None
            if statement.kind not in ("result", "break") and name.text in self._variables and not self._depth:
                raise name.mistake(f"{name.text} is a variable. Write == to compare, or choose another name.")
            value = _Defined(statement, dict(parts)) if statement.kind == "function" else self._run(statement, parts)
            if statement.kind == "loop":
                self._repeat(statement, value, parts, loops)
            elif statement.kind == "break":
                if not loops:
                    raise name.mistake("break stands in a loop, and this is in none.")
                self._require(name, value, Scalar)
                loops[-1] = loops[-1]._replace(going=_both(loops[-1].going, equal(value, 0)))
            elif statement.kind != "result":
                self._set(name, value, parts, loops)
            if loops and not loops[-1].going.uses and not loops[-1].going.value:
                break
        return value

    def _set(self, name: Token, value: Any, parts: dict[str, Any], loops: list[_Loop]) -> None:
        going = reduce(_both, [loop.going for loop in loops if name.text in loop.outer], scalar(1))
        if going.uses:
            value = self._chosen(name, going, value, parts[name.text])
        parts[name.text] = value

    def _chosen(self, name: Token, going: Scalar, value: Any, otherwise: Any) -> Any:
        value, otherwise = as_colour(value), as_colour(otherwise)
        if not all(isinstance(one, Scalar | Vector) for one in (value, otherwise)):
            raise name.mistake(f"{name.text} is {type_name(value)}, so it needs a loop of fixed length. Or use copies.")
        if len({len(one.parts) for one in (value, otherwise) if isinstance(one, Vector)}) > 1:
            raise name.mistake(f"{name.text} changes its size in a loop whose length is not fixed.")
        return componentwise(lambda new, old: new if new is old else choose(going, new, old), value, otherwise)

    def _repeat(self, loop: Statement, bounds: list[Scalar], parts: dict[str, Any], loops: list[_Loop]) -> None:
        start, end, step = [scalar(0), *bounds, scalar(1)] if len(bounds) == 1 else [*bounds, scalar(1)][:3]
        count = (end - start) / step
        if not (most := highest(count)) <= MAX_TURNS:
            raise loop.words[-1].mistake(f"A loop's length must be a number or a slider, and at most {MAX_TURNS}.")
        loops.append(_Loop(frozenset(parts) - {loop.first.text}, scalar(1)))
        for turn in range(math.ceil(max(most, 0))):
            going = _both(loops[-1].going, less(turn, count))
            if not going.uses and not going.value:
                break
            loops[-1], parts[loop.first.text] = loops[-1]._replace(going=going), start + step * turn
            self._block(loop.body, parts, loops)
        if (ended := loops.pop()).going.uses:  # what it named for itself may be from a turn after its end
            for name in parts.keys() - ended.outer:
                del parts[name]

    def _run(self, statement: Statement, parts: Mapping[str, Any]) -> Any:
        stack: list[Any] = []
        for word in statement.words:
            self._words += 1
            if self._words > MAX_WORDS:
                written_out = "With its functions and loops written out"
                raise word.mistake(f"{written_out}, this has over {MAX_WORDS:,} terms. Simplify it.")
            operands = [stack.pop() for _ in range(word.arity)][::-1]
            try:
                value = self._meaning(word, operands, parts)
            except RefusedError as error:
                raise word.mistake(str(error)) from None
            for number in value.parts if isinstance(value, Vector) else [value]:
                if isinstance(number, Scalar) and not abs(number.value) <= _LARGEST:
                    raise word.mistake(f"This gives {number.value:g}, and a number within ±{_LARGEST:g} is needed.")
            stack.append(value)
        return stack.pop()

    def _meaning(self, word: Token, operands: list[Any], parts: Mapping[str, Any]) -> Any:
        if word.kind == "number":
            return scalar(float(word.text))
        if word.kind == "text":
            return word.text[1:-1]
        if word.kind == "name":
            if word.text in parts and not isinstance(parts[word.text], _Defined):
                return parts[word.text]
            if word.text in parts or word.text in self.functions:
                raise word.mistake(f"{word.text} is a function. Follow it with brackets, as in {word.text}(…).")
            usable = f"The variables here are {', '.join(self._variables)}."
            hint = self._our_name(word) or guess(word.text, [*parts, *self.functions])
            raise word.mistake(f"There is no {word.text!r}. {hint or usable}")
        if word.kind == "call":
            return self._call(word, operands, parts)
        if word.kind == "method":
            return self._method(word, operands)
        if word.kind == "range":
            for operand in operands:
                self._require(word, operand, Scalar)
            return operands
        if word.kind in ("swizzle", "replace"):
            return self._swizzle(word, *map(as_colour, operands))
        return self._operator(word, operands)

    def _our_name(self, word: Token) -> str:
        return f"Write {self.other_names[word.text]}." if word.text in self.other_names else ""

    def _swizzle(self, word: Token, vector: Any, value: Any = None) -> Any:
        if not isinstance(vector, Vector):
            raise word.mistake(f"This follows {type_name(vector)}, which has no parts. A method needs brackets.")
        if value is None:
            return vector.swizzled(word.text)
        self._require(word, value, Vector if isinstance(value, Vector) else Scalar)
        return vector.replaced(word.text, value)

    def _call(self, word: Token, operands: list[Any], parts: Mapping[str, Any]) -> Any:
        if isinstance(defined := parts.get(word.text), _Defined):
            names = [argument.text for argument in defined.statement.arguments]
            if word.keywords or len(operands) != len(names):
                raise word.mistake(f"Write this as {word.text}({', '.join(names)}).")
            self._depth += 1
            if self._depth > MAX_NESTING:
                raise word.mistake(f"Functions call one another more than {MAX_NESTING} deep. Simplify them.")
            given = dict(zip(names, operands, strict=True))
            naming, value = self._naming, self._block(defined.statement.body, {**defined.parts, **given}, [])
            self._naming, self._depth = naming, self._depth - 1
            return value
        if word.text in FUNCTIONS and any(isinstance(one, Vector | str) for one in operands):
            return self._on_vectors(word, list(map(as_colour, operands)))
        if word.text in self.functions:
            return self._invoke(word, self.functions[word.text], operands)
        if word.text in parts:
            raise word.mistake(f"{word.text} is not a function. To multiply, write {word.text}*(…).")
        known = [*self.functions, *(name for name, part in parts.items() if isinstance(part, _Defined))]
        raise word.mistake(
            f"There is no function {word.text!r}. {self._our_name(word) or suggestion(word.text, known)}"
        )

    def _on_vectors(self, word: Token, operands: list[Any]) -> Any:
        if word.text in _OF_A_POINT or (word.text in ("min", "max") and len(operands) == 1):
            return self._invoke(word, FUNCTIONS[word.text], operands)
        return componentwise(lambda *numbers: self._invoke(word, FUNCTIONS[word.text], list(numbers)), *operands)

    def _invoke(self, word: Token, function: Callable[..., Any], operands: list[Any]) -> Any:
        """Calls a built-in function. An argument is a number unless its annotation names another class.

        Where it takes no vector, a vector's parts are given to it one by one.
        """
        signature, unnamed = _signature(function), len(operands) - len(word.keywords)
        named = dict(zip((keyword.text for keyword in word.keywords), operands[unnamed:], strict=True))
        takes_vectors = any(argument.annotation is Vector for argument in signature.parameters.values())
        ordered = list(map(as_colour, operands[:unnamed])) if takes_vectors else spread(operands[:unnamed])
        try:
            if len(named) < len(word.keywords):
                raise TypeError
            given = signature.bind(*ordered, **named).arguments
        except TypeError:
            raise word.mistake(f"Write this as {usage(word.text, signature, word.kind == 'method')}.") from None
        for name, value in given.items():
            wanted = signature.parameters[name].annotation
            for one in value if isinstance(value, tuple) else [value]:
                self._require(word, one, Scalar if wanted is inspect.Parameter.empty else wanted)
        return function(*ordered, **named)

    def _require(self, word: Token, value: Any, wanted: Any) -> None:
        if not isinstance(value, wanted):
            needed = {Scalar: ", where a number is needed", Vector: ", where a vector such as vec2(x, y) is needed"}
            raise word.mistake(f"{word.text} is given {type_name(value)}{needed.get(wanted, '')}.")

    def _method(self, word: Token, operands: list[Any]) -> Any:
        if isinstance(operands[0], Vector) and word.text in VECTOR_METHODS:
            return self._invoke(word, VECTOR_METHODS[word.text], operands[:1] + spread(operands[1:]))
        raise word.mistake(f"This follows {type_name(operands[0])}, which has no method {word.text!r}.")

    def _operator(self, word: Token, operands: list[Any]) -> Any:
        if word.kind == "binary" and isinstance(operands[0], Scalar) and isinstance(operands[1], Scalar):
            return OPERATORS[word.text](*operands)
        return componentwise(partial(self._on_numbers, word), *map(as_colour, operands))

    def _on_numbers(self, word: Token, *operands: Scalar) -> Scalar:
        for operand in operands:
            self._require(word, operand, Scalar)
        if word.kind == "unary":
            return operands[0] if word.text == "+" else -operands[0] if word.text == "-" else equal(operands[0], 0)
        if word.kind == "choice":
            first, second, otherwise = operands
            return choose(first, second, otherwise) if word.text == "?" else choose(second, first, otherwise)
        links = zip(word.text.split(), pairwise(operands), strict=True)  # several, in a chain of comparisons
        return reduce(Scalar.__mul__, (OPERATORS[sign](*pair) for sign, pair in links))


def _both(a: Scalar, b: Scalar) -> Scalar:
    """Of two that are each 0 or 1."""
    if a.uses and b.uses:
        return a * b
    known, other = (b, a) if a.uses else (a, b)
    return other if known.value else known


def type_name(value: Any) -> str:
    return {Scalar: "a number", Vector: "a vector", str: "text in quotes"}.get(
        Scalar if isinstance(value, Scalar) else type(value), "a function" if isinstance(value, _Defined) else "a shape"
    )


def usage(name: str, signature: inspect.Signature, is_method: bool) -> str:
    """A call, with its arguments' names and defaults."""
    return f"{name}({', '.join(map(_usage, list(signature.parameters.values())[is_method:]))})"


def _usage(argument: inspect.Parameter) -> str:
    if argument.kind is argument.VAR_POSITIONAL:
        return "…"
    default = getattr(argument.default, "value", None)
    return argument.name if default is None else f"{argument.name}={default:g}"
