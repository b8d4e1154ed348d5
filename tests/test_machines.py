"""Machines and systems other than the one that runs the tests, as far as their refusals can be imitated."""

import errno
import os
import shlex
import subprocess
import sys
import textwrap
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from simloupe.bench import saving
from simloupe.kernels import arrays, device, driver
from simloupe.scenes import shell
from simloupe.scenes.errors import InputError, explained
from simloupe.scenes.files import replacing as putting
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.replacing import replacing
from support import COMMAND, DISK, small_arguments

posix = pytest.mark.skipif(os.name != "posix", reason="it needs a POSIX system")


def run_python(folder, source):
    (script := folder / "script.py").write_text(textwrap.dedent(source))
    ran = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=300)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_memory_that_cannot_be_locked_is_used_as_it_is(monkeypatch):
    def refuse(*_):
        raise RuntimeError("cuMemHostRegister_v2: operation not supported")

    values, host = arrays.DeviceArray.of(np.arange(8.0)), np.zeros(8)
    monkeypatch.setattr(device, "_running", replace(device.current(), backend="cuda"))
    monkeypatch.setattr(driver, "pin", refuse)
    monkeypatch.setattr(driver, "unpin", refuse)
    with arrays.pinned(host):
        values.read_into(host)
    assert host.tolist() == list(range(8))


@posix
def test_the_window_works_with_a_small_shared_memory(tmp_path):
    """Python then puts the ring in a temporary file, which a driver may refuse to lock."""
    arguments = ["gui", *small_arguments(DISK), "--screenshot", str(picture := tmp_path / "window.png")]
    run_python(
        tmp_path,
        f"""
        import os
        from simloupe.cli import main

        def statvfs(path, own=os.statvfs):
            return os.statvfs_result((4096, 4096, *[16384] * 8)) if path == "/dev/shm" else own(path)

        if __name__ == "__main__":
            os.statvfs = statvfs
            main({arguments!r})
        """,
    )
    assert picture.stat().st_size > 10_000


@pytest.mark.parametrize(("cap", "reserved"), [("", 3e9), ("4500", 5e9), ("9000", 5.4e9)])
def test_a_card_without_pools_reserves_by_its_size(monkeypatch, cap, reserved):
    monkeypatch.setenv(device.MEMORY_CAP, cap)
    for name, answer in {
        "cards": ["old"],
        "float64_slowdown": 32,
        "free_bytes": 6e9,
        "has_memory_pools": False,
        "has_a_watchdog": True,
    }.items():
        monkeypatch.setattr(driver, name, lambda answer=answer: answer)
    assert device._find("cuda", 1).reserved == pytest.approx(reserved)
    monkeypatch.setattr(driver, "has_memory_pools", lambda: True)
    assert device._find("cuda", 1).reserved == 0


def test_running_out_of_a_reservation_is_a_message_and_the_device_lives(monkeypatch):
    monkeypatch.setattr(device, "_running", replace(device.current(), reserved=2 * arrays.bytes_in_use() + 10**7))
    with pytest.raises(MemoryError) as refused:
        arrays.DeviceArray(device.current().reserved // 4)
    assert "no memory pools. Set SIMLOUPE_DEVICE_MB" in explained(refused.value)
    assert not arrays.DeviceArray(100).read().any()


def test_kernels_flush_subnormals_on_every_thread_without_inheriting_it(tmp_path):
    printed = run_python(
        tmp_path,
        """
        import numpy as np
        from simloupe.kernels import device, subnormals
        from simloupe.kernels.annotations import Array
        from simloupe.kernels.arrays import DeviceArray
        from simloupe.kernels.tiers import EXACT
        import taichi as ti

        @ti.kernel
        def quarter(values: Array):
            values[0] = values[0] * 0.25  # on the caller's thread
            for cell in range(1, values.shape[0]):
                values[cell] = values[cell] * 0.25

        def kept():
            plain = np.full(1 << 20, 2e-38, np.float32)
            EXACT.launch(quarter, launched := DeviceArray.of(plain))
            with EXACT.applied():
                quarter(plain)
            assert np.array_equal(plain, launched.read()) and np.float32(2e-38) / 4 > 0
            return np.count_nonzero(plain)

        subnormals.INHERITED = False
        device.start("cpu")
        print(kept())
        for environment in (subnormals.usual, subnormals.flushing):
            device.set_on_each_thread(environment)
            print(kept())
        """,
    )
    assert list(map(int, printed.split())) == [0, (1 << 20) - 1, 0]


def test_kernels_from_the_background_flush_subnormals_without_inheriting_it(tmp_path):
    """They run on the threads of a second runtime."""
    run_python(
        tmp_path,
        """
        import time
        import numpy as np
        import taichi as ti
        from simloupe.kernels import device, subnormals
        from simloupe.kernels.annotations import Array, Int2, Static
        from simloupe.kernels.arrays import DeviceArray
        from simloupe.kernels.background import jobs
        from simloupe.kernels.tiers import EXACT

        @ti.kernel
        def scale(factor: Static, values: Array, span: Int2):
            for cell in range(span[0], span[1]):
                values[cell] = values[cell] * factor

        if __name__ == "__main__":
            import script  # by which name the other process finds the kernel

            subnormals.INHERITED = False
            device.start("cpu")
            values = DeviceArray.of(np.tile(np.float32([2e-38, 1]), 1 << 19))
            while not jobs.launched(EXACT, script.scale, (0.25, values, (0, values.size))):
                time.sleep(0.1)
            assert set(values.read().tolist()) == {0, 0.25}
        """,
    )


WORDS = {
    "dump": "dump",
    r"C:\runs\a.toml": r"C:\runs\a.toml",
    r"C:\My runs\Tom's.toml": '"C:\\My runs\\Tom\'s.toml"',
    "camera.position=[1,2,3]": '"camera.position=[1,2,3]"',
    "shape=box(1,1,1)&sphere(1)|torus(1,0.2)": '"shape=box(1,1,1)&sphere(1)|torus(1,0.2)"',
    "": '""',
    "it's $5": "'it''s $5'",
    "source=x % 2\ny": "'source=x % 2\ny'",
}


def test_a_command_is_quoted_for_the_systems_shell(monkeypatch):
    monkeypatch.setattr(shell.sys, "platform", "darwin")
    assert shlex.split(shell.command_text(WORDS)) == list(WORDS)
    monkeypatch.setattr(shell.sys, "platform", "win32")
    assert shell.command_text(WORDS) == " ".join(WORDS.values())


@posix
@pytest.mark.parametrize(("system", "peak"), [("linux", 7168), ("darwin", 7), ("win32", None)])
def test_a_save_is_timed_with_whatever_the_system_says_of_memory(tmp_path, monkeypatch, system, peak):
    resource = SimpleNamespace(RUSAGE_SELF=0, getrusage=lambda _: SimpleNamespace(ru_maxrss=7))
    monkeypatch.setitem(sys.modules, "resource", resource if peak else None)
    monkeypatch.setattr(saving, "sys", SimpleNamespace(platform=system))
    (row,) = saving.saving_rows(open_scene("nbody_figure_eight"), "exact", tmp_path / "bodies.csv")
    assert (row["status"], row.get("peak_host_bytes")) == ("ok", peak)


@pytest.mark.parametrize("refusals", [3, 100])
def test_a_file_that_a_reader_holds_is_waited_for(tmp_path, monkeypatch, refusals):
    (path := tmp_path / "a.toml").write_text("old")
    waits, own = [], Path.replace

    def as_on_windows(source, target):
        if len(waits) < refusals:
            (error := PermissionError(errno.EACCES, "Access is denied")).winerror = 5
            raise error
        return own(source, target)

    def save():
        with replacing(path) as temporary:
            temporary.write_text("new")

    monkeypatch.setattr(Path, "replace", as_on_windows)
    monkeypatch.setattr(putting.time, "sleep", waits.append)
    if refusals > 10:
        with pytest.raises(InputError, match="another program has it open"):
            save()
    else:
        save()
    assert [one.read_text() for one in tmp_path.iterdir()] == ["old" if refusals > 10 else "new"]


@posix
def test_a_plain_console_gets_no_escape_codes(tmp_path):
    ours, theirs = os.openpty()
    command = [*COMMAND, "dump", *small_arguments(DISK), "--frames", "3", "--dir", tmp_path]
    subprocess.run(command, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "dumb"}, check=True, timeout=300)
    shown = os.read(ours, 1 << 16)
    os.close(ours), os.close(theirs)
    assert b"Computed as written: yes" in shown and b"\x1b" not in shown
