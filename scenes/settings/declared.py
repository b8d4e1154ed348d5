"""A scene's parameters as a flat list, for the window's form and for `list`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal, Protocol, get_args, get_origin, runtime_checkable

from pydantic_core import to_json

from simloupe.scenes.settings.parameters import Around, ParameterGroup, Span


@dataclass(frozen=True)
class DeclaredParameter:
    """One parameter, with its value and all that its declaration says."""

    key: str  # dotted
    value: Any
    description: str
    unit: str
    limits: tuple[float, ...]  # the least and the greatest, if it has them
    choices: tuple[str, ...]
    code: bool  # an expression
    type: Any
    step: float = 0.0  # of a slider that the user's text declares
    one_line: bool = False  # a list that is typed in a field, whatever it holds
    gradient: bool = False
    span: Span | Around | None = None
    member: Mapping[str, Any] | None = None  # of a list of groups: the settings of a new one

    @property
    def text(self) -> str:
        """As it would be typed after `--set KEY=`."""
        if isinstance(self.value, bool):
            return str(self.value).lower()
        if isinstance(self.value, tuple | list):
            if self.value and all(isinstance(part, float) for part in self.value):
                return f"[{', '.join(f'{part:.4g}' for part in self.value)}]"
            return to_json(self.value).decode()
        return f"{self.value:.7g}" if isinstance(self.value, float) else str(self.value)

    @property
    def is_short(self) -> bool:
        """Whether it suits a field of one line, as a list of polygons does not."""
        if isinstance(self.value, tuple | list):
            return self.one_line or (bool(self.value) and all(isinstance(part, int | float) for part in self.value))
        return not self.code and isinstance(self.value, int | float | str)

    @property
    def is_handiwork(self) -> bool:
        """Whether it was written or drawn, and would take a while to make again."""
        return self.code or (isinstance(self.value, tuple) and any(isinstance(part, tuple) for part in self.value))

    @property
    def is_fixed(self) -> bool:
        return len(self.limits) == 2 and self.limits[0] == self.limits[1]

    @property
    def help(self) -> str:
        limits = " to ".join(f"{limit:,}" if isinstance(limit, int) else f"{limit:g}" for limit in self.limits)
        allowed = " ".join(filter(None, (" or ".join(self.choices) or limits, self.unit)))
        return f"{self.description} ({allowed})" if allowed else self.description


@runtime_checkable
class DeclaresMore(Protocol):
    """A group with parameters that the user's own text declares. It allows extra keys, which hold their values."""

    def further(self) -> Iterator[DeclaredParameter]: ...


@dataclass(frozen=True)
class Term:
    """A word of the language that an expression is written in. One with no name is a piece of syntax."""

    name: str
    written: str  # with its arguments
    meaning: str
    group: str
    is_method: bool = False


@runtime_checkable
class HasGlossary(Protocol):
    """Parameters whose expressions the editor can complete and explain."""

    def glossary(self) -> Sequence[Term]: ...


@cache
def _span(group: type[ParameterGroup], name: str) -> Span | Around | None:
    """A class that gives a parameter another default keeps its base's span."""
    fields = (base.model_fields.get(name) for base in group.__mro__ if issubclass(base, ParameterGroup))
    rules = (rule for field in fields if field for rule in field.metadata)
    return next((rule for rule in rules if isinstance(rule, Span | Around)), None)


def declared(group: ParameterGroup, prefix: str = "") -> Iterator[DeclaredParameter]:
    for name, field in type(group).model_fields.items():
        value = getattr(group, name)
        if isinstance(value, ParameterGroup):
            yield from declared(value, f"{prefix}{name}.")
            continue
        limits = tuple(getattr(rule, end) for end in ("ge", "le") for rule in field.metadata if hasattr(rule, end))
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        choices = ("false", "true") if field.annotation is bool else tuple(map(str, choices))
        extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
        if "recorded" in extra:
            continue
        words = (field.description or "", str(extra.get("unit", "")))
        code = "code" in extra or (isinstance(value, str) and "\n" in value)
        editing: dict[str, Any] = {flag: flag in extra for flag in ("one_line", "gradient")}
        editing |= {"span": _span(type(group), name), "member": extra.get("member")}
        yield DeclaredParameter(prefix + name, value, *words, limits, choices, code, field.annotation, **editing)
    if isinstance(group, DeclaresMore):
        yield from (replace(entry, key=prefix + entry.key) for entry in group.further())
