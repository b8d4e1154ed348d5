"""The names of bodies, as settings give them and as messages say them."""

import re

from simloupe.scenes.errors import InputError, suggestion
from simloupe.scenes.nbody.mechanics.bodies import Bodies


def bodies_named(key: str, text: str, start: Bodies) -> tuple[int, ...]:
    """One or two, by their names or by their numbers from 0."""
    numbers = {name.casefold(): body for body, name in reversed(list(enumerate(start.names)))}
    whole = [text.strip()] if text.strip().casefold() in numbers else []
    words = whole or [word.strip() for word in (text.split(",") if "," in text else text.split())]
    found, count = [], len(start.mass)
    for word in words:
        found.append(numbers.get(word.casefold(), int(word) if re.fullmatch(r"[0-9]{1,9}", word) else count))
        if found[-1] >= count:
            names = f" {suggestion(word, start.names)}" if start.names else ""
            raise InputError(
                f"{key} cannot be used: there is no body {word!r:.40}. Give a number from 0 to {count - 1:,}.{names}"
            )
    if len(found) > 2 or len(set(found)) < len(found):
        raise InputError(
            f"{key} = {text:.80} cannot be used. Name one body, or two different ones with a comma between."
        )
    return tuple(found)


def name_of(body: int, start: Bodies) -> str:
    return start.names[body] if start.names and start.names[body] else f"body {body}"


def label_of(body: int, start: Bodies) -> str:
    """Its number, and its name if it has one."""
    return f"body {body}" + "".join(f" ({name})" for name in start.names[body : body + 1] if name)
