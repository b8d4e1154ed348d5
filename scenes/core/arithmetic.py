"""What a tier does in a scene, in words."""

from typing import NamedTuple

_EXACT = "Operations are correctly rounded and never fused, so every back end gives the same bytes."
_FAST_ON_CUDA = "Products are fused into sums, and divisions, roots and sines are the card's approximate ones."
_FAST_ON_CPU = "Kernels take cheaper routes where they have them, such as a shorter sine or another order of a sum."


class Arithmetic(NamedTuple):
    numbers: str  # their type, such as "float32"
    method: str = ""  # sentences on what is particular to the scene
    rules: str = ""  # a sentence on the operations, where they are not the tier's usual ones

    @property
    def words(self) -> str:
        return f"{self.method} {self.rules}".strip()

    def completed(self, tier: str, backend: str) -> "Arithmetic":
        """With the tier's usual rules, unless it has its own."""
        usual = _EXACT if tier == "exact" else _FAST_ON_CUDA if backend == "cuda" else _FAST_ON_CPU
        return self._replace(rules=self.rules or usual)
