"""Launching a kernel with the quickest form of a shape that is ready."""

from typing import Any

from simloupe.kernels.raymarch.interpreter import Interpreter
from simloupe.kernels.tiers import Tier


class Programs:
    hurried = False  # whether a launch waits for the compiled form, as long work should

    def launch(self, tier: Tier, kernel: Any, *arguments: Any) -> None:
        """Supplies the kernel's first argument. Its last is `span`, and it is one loop over those threads."""
        tier.launch(kernel, Interpreter, *arguments)
