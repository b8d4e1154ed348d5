"""Conditions for single loops, and formulas for outlines that lie far from the origin."""

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

from simloupe.scenes.errors import PlacedError
from simloupe.scenes.expressions import PLANE, Formula, formula
from simloupe.scenes.expressions.tree import Scalar, applied, as_formula, scalar, variable

MAX_RULES = 32
_HEAD = re.compile(
    r"(?:^|;)[ \t]*(?:loops?[ \t]*)?(\d{1,9}(?:[ \t]*,[ \t]*\d{1,9})*)[ \t]*:"
    r"[ \t]*(?:(dirichlet|neumann|robin)[ \t]*=)?",
    re.MULTILINE | re.IGNORECASE,
)
_SECOND = re.compile(r",\s*(neumann|robin)[ \t]*=(?!=)", re.IGNORECASE)
_FORM = "Write each loop's condition as in `2: dirichlet = 1`, `3, 4: neumann = 0` or `5: robin = 2, neumann = 40`."


class Rule(NamedTuple):
    """A line of `loops`: one condition, and the loops that have it."""

    loops: tuple[int, ...]  # numbered from 1
    neumann: bool
    text: str
    robin: str
    line: int
    column: int

    @property
    def condition(self) -> str:
        robin = f"robin = {self.robin}, " * (self.robin != "0")
        return f"{robin}{'neumann' if self.neumann else 'dirichlet'} = {self.text}"


@lru_cache(maxsize=16)
def rules(text: str, variables: tuple[str, ...] = PLANE) -> tuple[Rule, ...]:
    """A rule that names no condition is a Dirichlet one."""
    text = re.sub(r"#.*", "", text)
    heads = list(_HEAD.finditer(text))
    if stray := re.search(r"\S", text[: heads[0].start()] if heads else text):
        raise PlacedError(_FORM, *_place(text, stray.start()))
    found: list[Rule] = []
    for at, head in enumerate(heads):
        end = heads[at + 1].start() if at + 1 < len(heads) else len(text)
        body, where = text[head.end() : end].rstrip(" \t\r\n;"), _place(text, head.start(1))
        loops = tuple(map(int, head[1].split(",")))
        if twice := set(loops) & {loop for rule in found for loop in rule.loops}:
            raise PlacedError(f"Loop {min(twice)} has a condition already. Remove one of the two.", *where)
        if at == MAX_RULES:
            raise PlacedError(f"Only {MAX_RULES} rules are allowed. Let loops share one, as in `3, 4: …`.", *where)
        kind, begins, given = (head[2] or "dirichlet").lower(), head.end(), {}
        if second := _SECOND.search(body):
            if {kind, second[1].lower()} != {"neumann", "robin"}:
                raise PlacedError(_FORM, *_place(text, begins + second.start(1)))
            given[second[1].lower()] = _checked(text, begins + second.end(), body[second.end() :], variables)
        given[kind] = _checked(text, begins, body[: second.start()] if second else body, variables)
        value = given.get("dirichlet") or given.get("neumann", "0")
        found.append(Rule(loops, kind != "dirichlet", value, given.get("robin", "0"), *where))
    return tuple(found)


def _checked(text: str, begins: int, body: str, variables: tuple[str, ...]) -> str:
    if not body.strip() or re.fullmatch(r"\s*\w+\s*=[^=;\n]*", body):  # a misspelt condition would name a part
        raise PlacedError(_FORM, *_place(text, begins))
    formula(re.sub(r"[^\n]", " ", text[:begins]) + body, variables)  # so that a mistake keeps its place
    return body.strip()


def _place(text: str, offset: int) -> tuple[int, int]:
    return text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)


def with_rule(text: str, loop: int, condition: str, variables: tuple[str, ...] = PLANE) -> str:
    """Replaces one loop's condition. An empty one returns the loop to the scene's general conditions."""
    lines = [
        f"{', '.join(others)}: {rule.condition}"
        for rule in rules(text, variables)
        if (others := [str(one) for one in rule.loops if one != loop])
    ]
    changed = "\n".join(lines + [f"{loop}: {condition}"] * bool(condition))
    rules(changed, variables)
    return changed


class _Split(NamedTuple):
    """A value, as a constant in float64 plus whatever varies."""

    constant: float
    rest: Scalar | None = None

    def whole(self) -> Scalar:
        return scalar(self.constant) if self.rest is None else self.rest + self.constant if self.constant else self.rest


def _split_operation(name: str, *operands: _Split) -> _Split:
    a, b = operands[0], operands[-1]
    if name == "neg":
        return _split_operation("mul", a, _Split(-1.0))
    if name in ("add", "sub"):
        rest = applied(name, a.rest or 0.0, b.rest) if b.rest else a.rest
        return _Split(a.constant + (b.constant if name == "add" else -b.constant), rest)
    if name == "mul" and a.rest is None:
        a, b = b, a
    if name in ("mul", "div") and a.rest and b.rest is None and b.constant:
        return _Split(applied(name, a.constant, b.constant).value, applied(name, a.rest, b.constant))
    if name in ("less", "at_most", "equal"):
        return _Split(0.0, applied(name, a.rest or 0.0, _Split(b.constant - a.constant, b.rest).whole()))
    return _Split(0.0, applied(name, *(operand.whole() for operand in operands)))


def recentred(given: Formula, origin: tuple[float, ...]) -> Formula:
    """The same formula in coordinates from `origin`. Constants cancel here, so that `x - 5e6` survives float32."""
    if not any(origin):
        return given
    operations: dict[str, Callable[..., Any]] = {step[0]: partial(_split_operation, step[0]) for step in given.steps}
    variables = [_Split(offset, variable(name)) for offset, name in zip(origin, given.variables, strict=True)]
    result = given.every_step(operations, variables, [_Split(number) for number in given.numbers])[-1]
    return as_formula(result.whole(), given.variables)
