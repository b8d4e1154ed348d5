"""Settings as users write them, and what to say when one cannot be used."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ValidationError

from simloupe.scenes.errors import InputError, PlacedError
from simloupe.scenes.settings.declared import DeclaredParameter
from simloupe.scenes.settings.sources import PERHAPS_THOUSANDS, plain_number

_GROUPED = re.compile(r"[1-9]\d{0,2}([,.\s])\d{3}(\1\d{3})*")
_PERHAPS_DOTTED_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_COUNTS = {2: "two numbers, such as [0,1]", 3: "three numbers, such as [1,2,3]"}
_WITH_EXPONENT = re.compile(r"\d+\.?\d*[eE]\+?\d\d?")


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """From KEY=VALUE. Values stay text, so that long decimals keep their digits; each parameter reads its own."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not key or not equals:
            raise InputError(f"--set {assignment} is not KEY=VALUE. Write it as in --set frames=60.")
        settings[key] = parse_value(value)
    return settings


def parse_value(text: str) -> str | list[Any]:
    if re.match(r"\[\s*[][{]", text):
        try:
            return list(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{text:.200} is not a list such as [[0,0],[1,0]]: {error}.") from None
    if text.startswith("[") and text.endswith("]"):
        return [_unquoted(part.strip()) for part in text[1:-1].split(",")]
    return _unquoted(text)


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping | BaseModel):
            yield from flattened(dict(value), f"{prefix}{key}.")
        else:
            yield prefix + key, value


def respelt(settings: Mapping[str, Any], capitalised: Iterable[str] = ()) -> dict[str, Any]:
    """Keys in lower case, except those that are declared with a capital."""
    spellings, result = {name.lower(): name for name in capitalised}, dict[str, Any]()
    for given, value in settings.items():
        if (key := spellings.get(given.lower(), given.lower())) in result:
            raise InputError(f"{key} is given twice, in different letter case. Keep one.")
        if isinstance(value, Mapping):
            value = respelt(value, spellings.values())
        elif isinstance(value, list):
            value = [respelt(part) if isinstance(part, Mapping) else part for part in value]
        result[key] = value
    return result


def as_meant(entry: DeclaredParameter, value: Any) -> Any:
    """A choice in any letter case; 0,5 for a number; 100,000 or 1e5 for a count."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool) and entry.type in (int, float):  # pydantic would take it for 0 or 1
        raise InputError(f"{entry.key} = {value} cannot be used: it is not a switch.")
    parts = get_args(entry.type) if get_origin(entry.type) is tuple and entry.is_short else ()
    if (
        len(parts) in _COUNTS
        and ... not in parts
        and not (isinstance(value, list | tuple) and len(value) == len(parts))
    ):
        raise InputError(f"{entry.key} = {value!s:.200} cannot be used: it must be {_COUNTS[len(parts)]}.")
    if not isinstance(value, str | Decimal):
        return value
    if entry.choices:
        return str(value).strip().lower()
    if entry.type not in (int, float):
        return value
    text = plain_number(str(value))
    if (_PERHAPS_DOTTED_THOUSANDS if entry.type is int else PERHAPS_THOUSANDS).fullmatch(text):
        raise InputError(f"{entry.key} = {text} could be read in two ways. Write it as in 1500 or 1.5.")
    if entry.type is int and _GROUPED.fullmatch(text):
        return re.sub(r"\D", "", text)
    return f"{Decimal(text):f}" if entry.type is int and _WITH_EXPONENT.fullmatch(text) else text


def refusal(error: ValidationError) -> InputError:
    problem = error.errors()[0]
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    cause = problem.get("ctx", {}).get("error")
    if isinstance(cause, PlacedError):
        return PlacedError(cause.reason, cause.line, cause.column, cause.key or key)
    if isinstance(cause, InputError):
        return cause
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
    for key_of_bound, words in (("le", "at most"), ("ge", "at least")):
        if (bound := problem.get("ctx", {}).get(key_of_bound)) is not None:
            reason = f"it must be {words} {bound if isinstance(bound, int) else format(bound, '.12g')}"
    if problem["type"] in ("missing", "too_long", "tuple_type"):
        reason = "it must be a list of the right length, such as [1,2,3]"
    if not key or isinstance(problem["input"], dict):
        return InputError(f"{key or 'These settings'} cannot be used: {reason}.")
    return InputError(f"{key} = {problem['input']!s:.200} cannot be used: {reason}.")


def parse_size(text: str) -> tuple[int, int]:
    if found := re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text):
        return int(found[1]), int(found[2])
    raise InputError(f"{text!r} is not a size. Write it as WxH, such as 1920x1080.")
