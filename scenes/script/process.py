"""One run of a script, as its simulation sees it."""

import contextlib
import json
import pickle
import subprocess
import sys
import threading
import weakref
from collections.abc import Generator
from queue import Empty, SimpleQueue
from typing import IO, Any

from simloupe.scenes.errors import ScriptError
from simloupe.scenes.script.messages import Advance, Ended
from simloupe.scenes.script.parameters import NamedScript

# Standard output is set aside for answers before anything, even an import, can print to it.
_MAIN = "import os; out = os.dup(1); os.dup2(2, 1); from simloupe.scenes.script.host import main; main(out)"
_SECONDS_BETWEEN_YIELDS = 0.05
_PIPE_BYTES = 1 << 20


def _listen(process: "subprocess.Popen[bytes]", answers: IO[bytes], heard: SimpleQueue[Any]) -> None:
    with answers, contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            heard.put(pickle.load(answers))
    heard.put(Ended(f"The script's process stopped unexpectedly (exit code {process.wait()})."))


def _end(process: "subprocess.Popen[bytes]", requests: IO[bytes]) -> None:
    process.kill()
    with contextlib.suppress(OSError):
        requests.close()


class ScriptProcess:
    """The process that hosts a script. It is ended when nothing refers to it any more."""

    def __init__(self, parameters: NamedScript, backend: str, quiet: bool = False) -> None:
        given = (parameters.script, backend, json.dumps(parameters.overrides))
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN, *given],  # -P imports nothing from the current folder
            pipesize=_PIPE_BYTES,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
        )
        assert process.stdin and process.stdout
        self.running = False  # towards its next frame
        self._requests, self._heard = process.stdin, SimpleQueue[Any]()
        threading.Thread(target=_listen, args=(process, process.stdout, self._heard), daemon=True).start()
        weakref.finalize(self, _end, process, process.stdin)

    def advance(self, order: Advance) -> Generator[None, None, Any]:
        """If the wait is abandoned, the next call takes it up again."""
        if not self.running:
            self.running = True
            self._send(order)
        while True:
            try:
                answer = self._heard.get(timeout=_SECONDS_BETWEEN_YIELDS)
            except Empty:
                yield
            else:
                self.running = False
                return answer

    def ask(self, request: object) -> Any:
        self._send(request)
        answer = self._heard.get()
        if isinstance(answer, Ended):
            self._heard.put(answer)  # for whoever asks next
            raise ScriptError(answer.message)
        return answer

    def _send(self, request: object) -> None:
        with contextlib.suppress(OSError):  # a death shows on the reading side
            pickle.dump(request, self._requests)
            self._requests.flush()
