"""The memory that a script's picture crosses in. A pipe would cost more than many scripts' whole frames."""

import mmap
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class SharedCanvas:
    """Asks the script's process to keep its picture in this file from now on."""

    path: str
    shape: tuple[int, ...]

    @classmethod
    def made(cls, shape: tuple[int, ...], ask: Callable[["SharedCanvas"], object]) -> NDArray[np.float32]:
        """The file loses its name once both have it, so nothing is left behind however they end."""
        with tempfile.NamedTemporaryFile() as file:
            file.write(np.zeros(shape, np.float32).data)
            file.flush()
            ask(canvas := cls(file.name, shape))
            return canvas._mapped(file)

    def opened(self) -> NDArray[np.float32]:
        flags = os.O_RDWR | getattr(os, "O_TEMPORARY", 0)  # as Windows needs
        with os.fdopen(os.open(self.path, flags), "r+b") as file:
            return self._mapped(file)

    def _mapped(self, file: IO[bytes]) -> NDArray[np.float32]:
        return np.frombuffer(mmap.mmap(file.fileno(), 0), np.float32).reshape(self.shape)
