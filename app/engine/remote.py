"""Objects that live in another process, so that our kernels share nothing with a caller's own Taichi.

`multiprocessing` would import the caller's script again, and a daemon of its own may not start children.
"""

import atexit
import contextlib
import itertools
import os
import pickle
import pkgutil
import subprocess
import sys
import threading
import traceback
import weakref
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from simloupe.scenes.errors import RunError, explained

# Ctrl-C is the parent's to handle. Standard output is set aside for answers before an import can print to it.
_MAIN = (
    "import os, signal; signal.signal(signal.SIGINT, signal.SIG_IGN); out = os.dup(1); os.dup2(2, 1); "
    "from simloupe.engine.remote import serve; serve(out)"
)
_SECONDS_TO_END = 20  # in which Taichi stores the kernels that it has compiled


class _Server:
    """One process, which answers one call at a time. It ends when its input closes."""

    def __init__(self) -> None:
        paths = os.pathsep.join(path for path in map(str, sys.path) if Path(path).is_absolute())
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _MAIN],  # -P imports nothing from the current folder
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": paths},
        )
        assert self.process.stdin and self.process.stdout
        self._requests, self._answers = self.process.stdin, self.process.stdout
        self._turn, self._lost, self._released = threading.Lock(), "", list[int]()

    def call(self, number: int, name: str, arguments: tuple[Any, ...]) -> Any:
        request = pickle.dumps((number, name, arguments, Path.cwd()), pickle.HIGHEST_PROTOCOL)
        with self._turn:
            if self._lost:
                raise RunError(f"This run cannot go on, since {self._lost}. Start it again.")
            try:
                self._send(request)
                answer, error = pickle.load(self._answers)
            except BaseException as stop:
                self.process.kill()
                self._lost = "a call was interrupted"
                self._close(self._requests, self._answers)
                self.process.wait()
                if not isinstance(stop, EOFError | BrokenPipeError | pickle.UnpicklingError):
                    raise
                self._lost = f"its process stopped unexpectedly (exit code {self.process.returncode})"
                raise RunError(f"The run cannot go on, since {self._lost}.") from None
        if error:
            raise error
        return answer

    def release(self, number: int) -> None:
        """The collector may call this in the middle of `call`, so it never waits. The next call then says it."""
        self._released.append(number)
        if not self._lost and self._turn.acquire(blocking=False):
            try:
                with contextlib.suppress(OSError, ValueError):  # the process has ended
                    self._send(b"")
            finally:
                self._turn.release()

    def _send(self, request: bytes) -> None:
        while self._released:
            self._requests.write(pickle.dumps(self._released.pop()))
        self._requests.write(request)
        self._requests.flush()

    def end(self) -> None:
        self._close(self._requests)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(_SECONDS_TO_END)
        self.process.kill()
        self.process.wait()

    def disown(self) -> None:
        """After a fork, the process is still the parent's, and a thread that held the turn is gone."""
        self._turn, self._lost = threading.Lock(), "it was begun before this process was forked"
        self.process.returncode = 0
        self._close(self._requests, self._answers)

    @staticmethod
    def _close(*pipes: IO[bytes]) -> None:
        for pipe in pipes:
            pipe.raw.close()  # type: ignore[attr-defined]  # which takes no lock, and sends no half of a request


_servers: dict[str, _Server] = {}  # by back end
_starting, _numbers = threading.Lock(), itertools.count()


class Remote:
    """Stands for an instance of a class, named as "module:class", until nothing refers to it any more."""

    def __init__(self, backend: str, name: str, *arguments: Any) -> None:
        with _starting:
            if backend not in _servers or _servers[backend].process.poll() is not None:
                _servers[backend] = _Server()
            self._server, self._number = _servers[backend], next(_numbers)
        self._server.call(self._number, name, arguments)
        weakref.finalize(self, self._server.release, self._number).atexit = False

    def call(self, method: str, *arguments: Any) -> Any:
        return self._server.call(self._number, method, arguments)


@atexit.register
def _end_all() -> None:
    for server in _servers.values():
        server.end()


def _after_a_fork() -> None:
    global _starting
    _starting = threading.Lock()
    while _servers:
        _servers.popitem()[1].disown()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_a_fork)


def serve(descriptor: int) -> None:
    """The server's own loop. A request is a call, or the bare number of an object that is no longer wanted."""
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(descriptor, "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    heard, awaited, objects = SimpleQueue[Any](), threading.Event(), dict[int, Any]()

    def listen() -> None:
        try:
            while True:
                if isinstance(request := pickle.load(requests), tuple):
                    awaited.set()
                heard.put(request)
        except EOFError:
            if not awaited.is_set():
                heard.put(None)
                return
        except Exception:
            traceback.print_exc()
        os._exit(1)  # the caller has gone in the middle of a call, or cannot be understood

    threading.Thread(target=listen, daemon=True).start()
    while (request := heard.get()) is not None:
        if isinstance(request, int):
            del objects[request]
            continue
        answer = _answer(objects, *request)
        awaited.clear()
        try:
            answers.write(answer)
            answers.flush()
        except BrokenPipeError:
            os._exit(1)


def _answer(objects: dict[int, Any], number: int, name: str, arguments: tuple[Any, ...], folder: Path) -> bytes:
    try:
        os.chdir(folder)
        if number in objects:
            return pickle.dumps((getattr(objects[number], name)(*arguments), None), pickle.HIGHEST_PROTOCOL)
        objects[number] = pkgutil.resolve_name(name)(*arguments)
        return pickle.dumps((None, None))
    except Exception as error:
        if explained(error) is None:
            error.add_note(f"In Simloupe's own process:\n{traceback.format_exc()}")
        portable = type(error).__module__.partition(".")[0] in ("builtins", "simloupe")
        return pickle.dumps((None, error if portable else RunError(traceback.format_exc())))
