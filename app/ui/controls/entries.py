"""The parameters that the form has rows for. A list of groups is spread out, with keys such as `light.lamps.2.size`."""

from collections.abc import Iterator
from typing import Any

from simloupe.scenes.settings.declared import DeclaredParameter, declared
from simloupe.scenes.settings.parameters import Parameters
from simloupe.scenes.settings.parsing import as_meant
from simloupe.scenes.viewing.navigation import FreeViewParameters

Setting = tuple[str, Any]


def entries_of(parameters: Parameters) -> Iterator[DeclaredParameter]:
    has_a_size = parameters.is_grid and not isinstance(parameters, FreeViewParameters)
    for entry in declared(parameters):
        if entry.key in ("width", "height") and not has_a_size:
            continue  # the view has the window's size; the export dialog sets a file's
        if entry.member:
            yield entry
            for number, member in enumerate(entry.value, 1):
                yield from declared(member, f"{entry.key}.{number}.")
        elif entry.is_short and not entry.is_fixed:
            yield entry


def group_of(entry: DeclaredParameter) -> str:
    return entry.key if entry.member else entry.key.rpartition(".")[0]


def is_in_a_list(group: str) -> bool:
    return group.rpartition(".")[2].isdecimal()


def setting(parameters: Parameters, key: str, value: Any) -> Setting:
    """One of a list's groups is changed by setting the whole list."""
    group, _, name = key.rpartition(".")
    if not is_in_a_list(group):
        return key, value
    whole, _, number = group.rpartition(".")
    members = _members(parameters, whole)
    members[int(number) - 1][name] = as_meant(_entry(parameters, key), value)
    return whole, members


def with_one_more(parameters: Parameters, key: str) -> Setting:
    return key, [*_members(parameters, key), _entry(parameters, key).member]


def without(parameters: Parameters, group: str) -> Setting:
    whole, _, number = group.rpartition(".")
    return whole, [one for place, one in enumerate(_members(parameters, whole), 1) if place != int(number)]


def _entry(parameters: Parameters, key: str) -> DeclaredParameter:
    return next(entry for entry in entries_of(parameters) if entry.key == key)


def _members(parameters: Parameters, key: str) -> list[dict[str, Any]]:
    return [member.model_dump() for member in _entry(parameters, key).value]
