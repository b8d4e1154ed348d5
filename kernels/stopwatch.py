"""Timing launches and copies by the device's own clock, with no synchronise between them.

Two events round a launch would also time the host, if the card had nothing else to do while the launch was on its way.
So a gate holds the card until both events and the launch are in its queue.
"""

import contextlib
import ctypes
from collections.abc import Callable
from functools import cache
from time import perf_counter

from simloupe.kernels import device, driver, timing
from simloupe.kernels.driver import call

# It waits until a number in the host's memory reaches its ticket, and for a millisecond at most.
_GATE = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry gate(.param .u64 served, .param .u64 ticket) {
    .reg .pred %early, %patient;
    .reg .b64 %place, %wanted, %seen, %now, %deadline;
    ld.param.u64 %place, [served];
    ld.param.u64 %wanted, [ticket];
    mov.u64 %deadline, %globaltimer;
    add.u64 %deadline, %deadline, 1000000;
WAIT:
    ld.volatile.u64 %seen, [%place];
    mov.u64 %now, %globaltimer;
    setp.lt.u64 %early, %seen, %wanted;
    setp.lt.u64 %patient, %now, %deadline;
    and.pred %early, %early, %patient;
    @%early bra WAIT;
    ret;
}
"""
_PORTABLE_AND_MAPPED = 3
_MOST_UNREAD, _TRIALS = 512, 8
_TICK = 5e-7  # of the events' clock


class _Gate:
    def __init__(self) -> None:
        self._place, self._function = ctypes.c_void_p(), driver.function_of(driver.load_module(_GATE), b"gate")
        call("cuMemHostAlloc", ctypes.byref(self._place), ctypes.c_size_t(8), _PORTABLE_AND_MAPPED)
        self._served, self._ticket = ctypes.c_uint64.from_address(self._place.value or 0), ctypes.c_uint64()
        self._arguments = (ctypes.c_void_p * 2)(ctypes.addressof(self._place), ctypes.addressof(self._ticket))
        self.open()

    def shut(self) -> None:
        self._ticket.value += 1
        call("cuLaunchKernel", self._function, 1, 1, 1, 1, 1, 1, 0, None, self._arguments, None)

    def open(self) -> None:
        self._served.value = self._ticket.value


class _Stopwatch:
    def __init__(self) -> None:
        self._gate: _Gate | None = None
        with contextlib.suppress(RuntimeError):  # a driver may refuse to lock a page. Short times are then too long
            self._gate = _Gate()
        self._spare: list[ctypes.c_void_p] = []
        self._unread: list[tuple[timing.Timings, str, ctypes.c_void_p, ctypes.c_void_p]] = []
        self._overhead, nothing = 0.0, timing.Timings()
        for _ in range(_TRIALS):
            self.time(nothing, "", lambda: None)
        self.read()
        self._overhead = min(seconds for _, _, seconds in nothing.spans)  # of the events themselves

    def _event(self) -> ctypes.c_void_p:
        event = self._spare.pop() if self._spare else ctypes.c_void_p()
        if not event:
            call("cuEventCreate", ctypes.byref(event), 0)
        call("cuEventRecord", event, None)
        return event

    def time(self, into: timing.Timings, name: str, work: Callable[[], object]) -> None:
        if self._gate:
            self._gate.shut()
        start = self._event()
        work()
        self._unread.append((into, name, start, self._event()))
        if self._gate:
            self._gate.open()
        into.settle = self.read
        if len(self._unread) >= _MOST_UNREAD:
            self.read()

    def read(self) -> None:
        """Waits for the card, and puts its spans on the host's clock."""
        if not self._unread:
            return
        driver.synchronise()
        call("cuEventSynchronize", last := self._event())
        now, unread, self._unread = perf_counter(), self._unread, []
        for into, name, start, end in unread:
            into.spans.append((name, now - _between(start, last), max(_between(start, end) - self._overhead, _TICK)))
            self._spare += start, end
        self._spare.append(last)


def _between(earlier: ctypes.c_void_p, later: ctypes.c_void_p) -> float:
    milliseconds = ctypes.c_float()
    call("cuEventElapsedTime", ctypes.byref(milliseconds), earlier, later)
    return milliseconds.value / 1000


_stopwatch = cache(_Stopwatch)


def queued(name: str, work: Callable[[], object], cost: Callable[[], tuple[float, float]] = lambda: (0, 0)) -> None:
    """Does work that the device runs in its own time. `cost` gives its flops and its bytes."""
    if not ((spent := timing.active) and spent.whole):
        work()
        return
    if device.on_cuda():
        _stopwatch().time(spent, name, work)
    else:
        began = perf_counter()
        work()
        spent.add(name, began)
    spent.count(name, *cost())


def copied(copy: Callable[..., object], *arguments: int) -> None:
    """Makes a copy that the host waits for. It would wait for the kernels before it too, which is not its time."""
    if not ((spent := timing.active) and spent.whole):
        copy(*arguments)
        return
    device.synchronise()
    began = perf_counter()
    copy(*arguments)
    spent.add(timing.COPIES, began)
