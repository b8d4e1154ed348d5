"""Launching through the driver. Run this file on a card to write the PTX that its tests of rewriting read."""

import ctypes
import struct
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
import taichi as ti

from simloupe.kernels import device, internals
from simloupe.kernels.arrays import DeviceArray
from simloupe.kernels.launch import Repeated, launcher_of
from simloupe.kernels.ptx import arguments, bounds, loaded, printing, tasks
from simloupe.kernels.tiers import EXACT

SAMPLE = Path(__file__).parents[1] / "data" / "two_loops.ptx"
Table = ti.types.ndarray()
Span = ti.types.struct(first=ti.i32, weight=ti.f64, end=ti.i32)
CASES = list(product((-70, 0, 5), (-9, 0, 1, 64, 1001), (-7, 1, 3)))


@ti.kernel
def two_loops(step: int, span: Span, added: ti.f32, out: Table):
    ti.loop_config(block_dim=64)
    for at in range(span.first, ti.min(span.end // step, 900)):
        out[at + 100] += ti.cast(span.weight, ti.f32)
    ti.loop_config(block_dim=32)
    for at in range(ti.max(span.end - span.first, 0) * 2 // 3 % 257):
        out[at] += added


def ranges(first, end, step):
    return range(first, min(end // step, 900)), range(max(end - first, 0) * 2 // 3 % 257)


class CSpan(ctypes.Structure):
    _fields_ = (("first", ctypes.c_int), ("weight", ctypes.c_double), ("end", ctypes.c_int))


class CArray(ctypes.Structure):
    _fields_ = (("size", ctypes.c_int), ("address", ctypes.c_uint64))


class CArguments(ctypes.Structure):
    _fields_ = (("step", ctypes.c_int), ("span", CSpan), ("added", ctypes.c_float), ("out", CArray))


SIZE, ADDRESS = ctypes.sizeof(CArguments), CArguments.out.offset + CArray.address.offset


def rewritten(ptx):
    return [arguments.by_value(task, SIZE, [ADDRESS]) for task in tasks.taken_apart(ptx)[1]]


def wrong_bounds():
    """The cases in which the sample's arithmetic, done on the host, differs from Python's."""
    sizes = bounds.Bounds(rewritten(SAMPLE.read_text("ascii")), SIZE, usual_blocks=8448)
    assert [task.is_serial for task in sizes.launched] == [False, False]
    for first, end, step in CASES:
        got, (one, other) = sizes(bytes(CArguments(step, CSpan(first, 0, end)))), ranges(first, end, step)
        blocks = [max(-(-len(one) // 64), 1), max(-(-len(other) // 32), 1)]
        if (sorted(np.frombuffer(got.bounds, np.int32)), got.blocks) != (sorted([first, one.stop, other.stop]), blocks):
            yield first, end, step


def test_arguments_lie_as_c_would_lay_them_out():
    notation, _ = internals.layout_of(two_loops)
    packed = struct.pack(notation, 3, 4, 0.5, 6, 7.0, 8, 9)
    assert packed == bytes(CArguments(3, CSpan(4, 0.5, 6), 7.0, CArray(8, 9)))


def test_the_host_works_out_each_loops_bounds_and_blocks():
    assert not list(wrong_bounds())


def test_a_quotient_that_is_rounded_down_is_caught(monkeypatch):
    monkeypatch.setitem(bounds._OPERATIONS, "div", lambda a, b: a // b)
    assert list(wrong_bounds())


def test_rewriting_keeps_every_instruction_on_real_numbers():
    def arithmetic(some):
        return [one for task in some for one in task.instructions() if ".f" in one.name and one.name[:2] not in "ld st"]

    before, after = tasks.taken_apart(ptx := SAMPLE.read_text("ascii"))[1], rewritten(ptx)
    assert [one.operands for one in arithmetic(after)] == [one.operands for one in arithmetic(before)] != []
    assert "withheld" in ptx and not any("withheld" in task.body or "param_0" in task.body for task in after)


def test_a_task_that_reads_more_of_the_runtime_is_left_as_it_is():
    ptx = SAMPLE.read_text("ascii").replace(f"+{arguments.SCRATCH_IN_THE_RUNTIME}]", "+64]")
    assert rewritten(ptx) == [None] * 4


def test_a_bound_that_the_host_cannot_work_out_stays_on_the_card():
    given = rewritten(SAMPLE.read_text("ascii").replace("div.s32", "rem.s32"))
    sizes = bounds.Bounds(given, SIZE, usual_blocks=8448)
    assert sizes.launched == given and sizes(bytes(SIZE)) == (b"", [1, 8448, 1, 8448])


@pytest.fixture(params=["as it comes", "arguments in memory", "Taichi's launcher"])
def way(request, monkeypatch):
    if not device.on_cuda() and request.param != "as it comes":
        pytest.skip("the CPU has one way to launch")
    if request.param == "arguments in memory":
        monkeypatch.setattr(loaded, "by_value", lambda *_: None)
    if request.param == "Taichi's launcher":
        monkeypatch.setattr(printing, "is_possible", lambda: False)
    monkeypatch.setattr(launcher_of(two_loops), "_variants", {})


def test_each_way_of_launching_goes_through_the_same_items(way):
    for first, end, step in CASES:
        EXACT.launch(two_loops, step, {"first": first, "weight": 0.5, "end": end}, 2.0, out := DeviceArray(1000))
        expected, (one, other) = np.zeros(1000), ranges(first, end, step)
        expected[[at + 100 for at in one]] += 0.5
        expected[other] += 2
        assert (out.read() == expected).all()


def test_repeated_work_is_done_afresh_each_time_and_in_order(way):
    @ti.kernel
    def double(out: Table):
        out[0] *= 2

    def work():
        EXACT.launch(two_loops, 1, {"first": 0, "weight": 0, "end": 2}, 1.0, out)
        EXACT.launch(double, out)

    out, again = DeviceArray(1000), Repeated(work)
    for _ in range(4):
        again()
    assert out.read(1)[0] == 2 + 4 + 8 + 16


def test_compiling_for_a_card_prints_nothing_and_leaves_other_threads_their_folder(tmp_path):
    if not device.on_cuda():
        pytest.skip("only a card has PTX")
    program = """if True:
        import os, threading
        from simloupe.kernels.arrays import DeviceArray
        from simloupe.kernels.sorting import RadixSort
        seen, done = set(), threading.Event()
        def watch():
            while not done.wait(1e-4):
                seen.add(os.getcwd())
        threading.Thread(target=watch, daemon=True).start()
        RadixSort(100_000)()
        done.set()
        print(*seen)"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout == f"{tmp_path}\n" and not list(tmp_path.iterdir())


if __name__ == "__main__":
    device.start("cuda")
    with EXACT.applied():
        print_ptx = internals.ptx_printer(two_loops, [0, Span(), 0, DeviceArray(1).ndarray])
    SAMPLE.write_text(printing.printed_aside(print_ptx), "ascii")
