"""What statements mean. A subclass adds values of other types, such as shapes."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache, reduce
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

from simloupe.scenes.errors import guess, suggestion
from simloupe.scenes.expressions.functions import CONSTANTS, FUNCTIONS, OPERATORS, choose, equal
from simloupe.scenes.expressions.syntax import MAX_NESTING, Statement, Word, statements
from simloupe.scenes.expressions.tree import Scalar, scalar, variable

MAX_WORDS = 20_000  # read in all, counting a function's at each call
_LARGEST = 3.4e38  # kernels work in float32
_signature = cache(inspect.signature)


class _Defined(NamedTuple):
    """A function of the user's. It sees only the parts above it, so it cannot call itself."""

    statement: Statement
    parts: Mapping[str, Any]


class Reader:
    """Turns an expression's text into a tree of values."""

    functions: ClassVar[Mapping[str, Callable[..., Any]]] = FUNCTIONS

    def __init__(self, variables: tuple[str, ...]) -> None:
        self._variables = {name: variable(name) for name in variables}
        self._words = self._depth = 0
        self._naming: Word | None = None  # the part that is being read

    def read(self, text: str) -> tuple[Any, Word]:
        """The value of the last statement, and the word that gave it."""
        parts: dict[str, Any] = {name: scalar(value) for name, value in CONSTANTS.items()} | self._variables
        for statement in statements(text):
            name = statement.name
            if name and name.text in self._variables:
                raise name.mistake(f"{name.text} is a variable, and cannot be set. Write == to compare.")
            self._naming = name
            value = _Defined(statement, dict(parts)) if statement.arguments else self._run(statement, parts)
            if name:
                parts[name.text] = value
        if statement.name and statement.arguments:
            raise statement.name.mistake("This defines a function. Add a last line that uses it.")
        return value, statement.words[-1]

    def _run(self, statement: Statement, parts: Mapping[str, Any]) -> Any:
        stack: list[Any] = []
        for word in statement.words:
            self._words += 1
            if self._words > MAX_WORDS:
                raise word.mistake(f"With its functions written out, this has over {MAX_WORDS:,} terms. Simplify it.")
            operands = [stack.pop() for _ in range(word.arity)][::-1]
            value = self._meaning(word, operands, parts)
            if isinstance(value, Scalar) and not abs(value.value) <= _LARGEST:
                raise word.mistake(f"This gives {value.value:g}, and a number within ±{_LARGEST:g} is needed.")
            stack.append(value)
        return stack.pop()

    def _meaning(self, word: Word, operands: list[Any], parts: Mapping[str, Any]) -> Any:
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
            raise word.mistake(f"There is no {word.text!r}. {guess(word.text, [*parts, *self.functions]) or usable}")
        if word.kind == "call":
            return self._call(word, operands, parts)
        if word.kind == "method":
            return self._method(word, operands)
        return self._operator(word, operands)

    def _call(self, word: Word, operands: list[Any], parts: Mapping[str, Any]) -> Any:
        if isinstance(defined := parts.get(word.text), _Defined):
            names = [argument.text for argument in defined.statement.arguments]
            if word.keywords or len(operands) != len(names):
                raise word.mistake(f"Write this as {word.text}({', '.join(names)}).")
            self._depth += 1
            if self._depth > MAX_NESTING:
                raise word.mistake(f"Functions call one another more than {MAX_NESTING} deep. Simplify them.")
            value = self._run(defined.statement, {**defined.parts, **dict(zip(names, operands, strict=True))})
            self._depth -= 1
            return value
        if word.text in self.functions:
            return self._invoke(word, self.functions[word.text], operands)
        if word.text in parts:
            raise word.mistake(f"{word.text} is not a function. To multiply, write {word.text}*(…).")
        known = [*self.functions, *(name for name, part in parts.items() if isinstance(part, _Defined))]
        raise word.mistake(f"There is no function {word.text!r}. {suggestion(word.text, known)}")

    def _invoke(self, word: Word, function: Callable[..., Any], operands: list[Any]) -> Any:
        """Calls a built-in function. An argument is a number unless its annotation names another class."""
        signature, unnamed = _signature(function), len(operands) - len(word.keywords)
        named = dict(zip((keyword.text for keyword in word.keywords), operands[unnamed:], strict=True))
        try:
            if len(named) < len(word.keywords):
                raise TypeError
            given = signature.bind(*operands[:unnamed], **named).arguments
        except TypeError:
            raise word.mistake(f"Write this as {usage(word.text, signature, word.kind == 'method')}.") from None
        for name, value in given.items():
            wanted = signature.parameters[name].annotation
            for one in value if isinstance(value, tuple) else [value]:
                self._require(word, one, Scalar if wanted is inspect.Parameter.empty else wanted)
        return function(*operands[:unnamed], **named)

    def _require(self, word: Word, value: Any, wanted: Any) -> None:
        if not isinstance(value, wanted):
            needed = ", where a number is needed" if wanted is Scalar else ""
            raise word.mistake(f"{word.text} is given {described(value)}{needed}.")

    def _method(self, word: Word, operands: list[Any]) -> Any:
        raise word.mistake(f"Only shapes have methods, and this follows {described(operands[0])}.")

    def _operator(self, word: Word, operands: list[Any]) -> Any:
        for operand in operands:
            self._require(word, operand, Scalar)
        if word.kind == "unary":
            return operands[0] if word.text == "+" else -operands[0] if word.text == "-" else equal(operands[0], 0)
        if word.kind == "choice":
            first, second, otherwise = operands
            return choose(first, second, otherwise) if word.text == "?" else choose(second, first, otherwise)
        links = zip(word.text.split(), pairwise(operands), strict=True)  # several, in a chain of comparisons
        return reduce(Scalar.__mul__, (OPERATORS[sign](*pair) for sign, pair in links))


def described(value: Any) -> str:
    return "a number" if isinstance(value, Scalar) else "text in quotes" if isinstance(value, str) else "a shape"


def usage(name: str, signature: inspect.Signature, is_method: bool) -> str:
    """A call, with its arguments' names and defaults."""
    return f"{name}({', '.join(map(_usage, list(signature.parameters.values())[is_method:]))})"


def _usage(argument: inspect.Parameter) -> str:
    if argument.kind is argument.VAR_POSITIONAL:
        return "…"
    default = getattr(argument.default, "value", None)
    return argument.name if default is None else f"{argument.name}={default:g}"
