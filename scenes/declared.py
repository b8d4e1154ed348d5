"""A scene's parameters as a flat list, for the window's form and for `list`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin

from simloupe.scenes.parameters import Group


@dataclass(frozen=True)
class Entry:
    key: str  # dotted
    value: Any
    description: str
    unit: str
    limits: tuple[float, ...]  # the least and the greatest, if it has them
    choices: tuple[str, ...]

    @property
    def text(self) -> str:
        """As it would be typed after `--set KEY=`."""
        if isinstance(self.value, tuple):
            return f"[{', '.join(f'{part:.4g}' for part in self.value)}]"
        return f"{self.value:.7g}" if isinstance(self.value, float) else str(self.value)

    @property
    def help(self) -> str:
        limits = " to ".join(f"{limit:,}" if isinstance(limit, int) else f"{limit:g}" for limit in self.limits)
        allowed = " ".join(filter(None, (" or ".join(self.choices) or limits, self.unit)))
        return f"{self.description} ({allowed})" if allowed else self.description


def declared(group: Group, prefix: str = "") -> Iterator[Entry]:
    for name, field in type(group).model_fields.items():
        value = getattr(group, name)
        if isinstance(value, Group):
            yield from declared(value, f"{prefix}{name}.")
            continue
        limits = tuple(getattr(rule, end) for end in ("ge", "le") for rule in field.metadata if hasattr(rule, end))
        choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
        unit = field.json_schema_extra["unit"] if isinstance(field.json_schema_extra, dict) else ""
        yield Entry(prefix + name, value, field.description or "", str(unit), limits, choices)
