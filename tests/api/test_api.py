"""The Python API, as a notebook uses it."""

import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest

import simloupe
from simloupe.engine import remote
from support import MANDELBROT, SMALL, small_arguments, wait_for

FEW = SMALL[MANDELBROT] | {"frames": 3}
# A planet on a circle round a sun, as rows of m x y z vx vy vz.
ORBIT = np.array([[1, 0, 0, 0, 0, 0, 0], [1e-9, 1, 0, 0, 0, 1, 0]])
STEPS = {"softening": 0, "precision": "f64", "dt": 0.001, "substeps": 100, "frames": 3}
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def test_bodies_come_from_an_array_and_keep_their_float64():
    run = simloupe.frames(ORBIT, STEPS, dtype="float64")
    *_, last = run
    assert last.dtype == np.float64 and np.abs(last[:, 1] - [np.cos(0.2), np.sin(0.2), 0]).max() < 1e-6
    assert (last != last.astype(np.float32)).any()
    assert run.diagnostics["time"] == pytest.approx(0.2) and run.check["verdict"] == "passed"
    named = {"pos": ORBIT[:, 1:4], "vel": ORBIT[:, 4:], "mass": ORBIT[:, 0]}
    for same in (named, ORBIT.tolist()):
        assert np.array_equal(list(simloupe.frames(same, STEPS))[-1], last.astype(np.float32))
    with pytest.raises(simloupe.InputError, match="holds count in float32"):
        next(simloupe.frames(MANDELBROT, FEW, dtype=float))
    with pytest.raises(simloupe.InputError, match=r"^The array: .*There are 5"):
        simloupe.frames(np.ones((9, 5)))


def test_a_run_that_fails_its_check_says_so():
    coarse = STEPS | {"dt": 0.9, "substeps": 3, "integrator": "leapfrog"}
    with pytest.warns(RuntimeWarning, match="Frame 1 is inaccurate.*Remedy") as warned:
        assert len(list(simloupe.frames(ORBIT, coarse))) == 3
    assert len(warned) == 1
    with pytest.raises(simloupe.RunError, match="Frame 1 is inaccurate"):
        list(simloupe.frames(ORBIT, coarse, check="raise"))
    report = simloupe.verify(ORBIT, coarse)
    assert not report and report.verdict == "failed" and "remedy" in str(report) and simloupe.verify(ORBIT, STEPS)


def test_an_outline_comes_from_an_array_and_is_probed():
    (line,) = simloupe.probe([SQUARE, SQUARE * 0.1 + 0.7], [(0.3, 0.4)], {"dirichlet": "x*x - y*y"}, walks=4e3)
    assert line["walks"] == 4000 and 0 < abs(line["mean"] + 0.07) < 5 * line["stderr"] < 0.05
    for scene, points, message in [(MANDELBROT, (0, 0), "no walks"), (SQUARE, [(0, np.nan)], "finite")]:
        with pytest.raises(simloupe.InputError, match=message):
            simloupe.probe(scene, points)


def test_a_dump_is_verified_and_compared_with_a_run(cli, tmp_path, monkeypatch):
    assert simloupe.verify(MANDELBROT, FEW)
    monkeypatch.chdir(tmp_path)
    assert cli("dump", *small_arguments(MANDELBROT), "--frames", 3, "--dir", "out").status == 0
    assert simloupe.verify("out") and simloupe.diff(simloupe.frames(MANDELBROT, FEW), "out")
    np.memmap(f"out/{MANDELBROT}-f0001.f32", "<f4")[5] = -1
    assert [one["verdict"] for one in simloupe.verify(simloupe.load("out")).frames] == ["passed", "failed", "passed"]
    right = list(simloupe.frames(MANDELBROT, FEW))
    assert simloupe.verify(np.array(right)).verdict == "unconfirmed"
    assert simloupe.verify(MANDELBROT, FEW, reference=lambda index, _: right[index])
    assert simloupe.verify(MANDELBROT, FEW, reference=lambda index, _: right[0]).verdict == "failed"


COUNTER = """
import numpy as np, taichi as ti, simloupe

@ti.data_oriented
class Counter(simloupe.Simulation):
    stride: float = simloupe.parameter(1.0)

    def start(self):
        self.u = ti.field(ti.f32, (2, 3))

    def step(self):
        self.u.from_numpy(self.u.to_numpy() + np.float32(self.stride))

    def reference(self, index, channel):
        return np.full((2, 3), index)
"""


def test_a_users_own_file_is_run_and_verified_only_when_named(cli, tmp_path):
    (path := tmp_path / "counter.py").write_text(COUNTER)
    with pytest.warns(RuntimeWarning, match="Frame 1 is wrong"):
        assert [frame[1, 2] for frame in simloupe.frames(path, {"stride": 2, "frames": 3})] == [0, 2, 4]
    report = simloupe.verify(path, {"frames": 2})
    assert report and len(report.frames) == 2 and "against a second run: the same values" in str(report)
    assert cli("dump", path, "--frames", 2, "--dir", tmp_path / "out").status == 0
    path.write_text(f"open({str(mark := tmp_path / 'ran')!r}, 'w')")
    assert "has changed" in str(report := simloupe.verify(tmp_path / "out")) and report.verdict == "unconfirmed"
    assert simloupe.verify(tmp_path / "out", reference=lambda index, _: np.full((2, 3), index))
    assert simloupe.diff(tmp_path / "out", [np.zeros((2, 3)), np.ones((2, 3))])
    with pytest.raises(simloupe.InputError, match="never runs Python"):
        simloupe.frames(tmp_path / "out" / "counter.json")
    assert not mark.exists()


def test_threads_share_runs_and_outlive_each_other():
    right = list(simloupe.frames(MANDELBROT, FEW))
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: simloupe.frames(MANDELBROT, FEW), range(5)))
    with ThreadPoolExecutor(3) as pool:
        assert all(np.array_equal(frames, right) for frames in pool.map(list, runs))


NOTEBOOK = """
    import multiprocessing, os, sys
    import numpy as np
    import simloupe

    FEW = {"width": 40, "height": 30, "frames": 9}
    start = lambda: simloupe.frames("mandelbrot_f32_2048x2048", FEW)
    run = start()
    first = next(run)
    assert "taichi" not in sys.modules and np.float32(1e-38) / np.float32(1000) > 0

    def forked(_):
        try:
            next(run)
        except simloupe.RunError as error:
            return "forked" in str(error) and np.array_equal(next(start()), first)

    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.map(forked, [0]) == [True]

    os.environ["TI_SKIP_VERSION_CHECK"] = "ON"
    import taichi as ti
    for _ in range(2):
        ti.init(ti.cpu)
        own = ti.field(ti.f32, 3)
        own[1] = 5
        assert next(run).any() and np.array_equal(next(start()), first) and own[1] == 5
    tiny = np.array([1, 2], np.uint32).view(np.float32)
    assert simloupe.diff(tiny[:1], tiny[1:]).first.ulps == 1  # though its Taichi now flushes subnormals
    print("ready", flush=True)
    sys.stdin.read()
"""


def test_it_lives_beside_the_callers_taichi_and_forks_and_leaves_no_process(tmp_path):
    (script := tmp_path / "notebook.py").write_text(textwrap.dedent(NOTEBOOK))
    with subprocess.Popen([sys.executable, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as caller:
        try:
            assert "ready\n" in iter(caller.stdout.readline, "")
            children = psutil.Process(caller.pid).children(recursive=True)
        finally:
            caller.kill()
    assert len(children) == 1
    wait_for(lambda: not children[0].is_running() or children[0].status() == psutil.STATUS_ZOMBIE)


def test_an_interrupted_or_killed_run_raises_and_the_next_starts_afresh(monkeypatch):
    """`Event.wait` stands for a frame that never ends."""
    endless, other = (remote.Remote("spare", "threading:Event") for _ in range(2))
    first = remote._servers["spare"].process
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(remote.pickle, "load", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        endless.call("wait")
    assert first.poll() is not None
    with pytest.raises(simloupe.RunError, match="interrupted"):
        other.call("is_set")
    again = remote.Remote("spare", "threading:Event")
    assert again.call("is_set") is False
    remote._servers["spare"].process.kill()
    with pytest.raises(simloupe.RunError, match="stopped unexpectedly"):
        again.call("wait")
