"""The small language in which users write conditions and shapes."""

from decimal import Decimal
from functools import lru_cache
from typing import Annotated, Any

from pydantic import BeforeValidator

from simloupe.scenes.expressions.reader import Reader, type_name
from simloupe.scenes.expressions.tree import Formula, Scalar, as_formula

__all__ = ["MAX_STEPS", "Formula", "Text", "formula"]

MAX_STEPS = 400  # of one formula, which a kernel may have to compile
PLANE = ("x", "y")


@lru_cache(maxsize=256)
def formula(text: str, variables: tuple[str, ...] = PLANE) -> Formula:
    """Raises `PlacedError` for any mistake."""
    value, word = Reader(variables).read(text)
    if not isinstance(value, Scalar):
        raise word.mistake(f"This is {type_name(value)}, and a number is needed.")
    result = as_formula(value, variables)
    if len(result.steps) > MAX_STEPS:
        raise word.mistake(f"This takes {len(result.steps):,} steps, and {MAX_STEPS} are allowed. Simplify it.")
    return result


def _as_text(given: Any) -> Any:
    return str(given).lower() if isinstance(given, int | float | Decimal) else given


# A parameter that holds the text of an expression. A plain number or a switch is taken too.
Text = Annotated[str, BeforeValidator(_as_text)]
