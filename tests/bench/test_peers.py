import json
from xml.etree import ElementTree

import pytest

from simloupe.bench import battery, peers, report
from simloupe.bench.peers import shapes
from simloupe.bench.rows import failed_row, meta_row, missing_row, timing_row
from simloupe.kernels import device, limits
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets
from support import DISK, MANDELBROT, RAYMARCH, WALKS, small, small_arguments


@pytest.mark.parametrize("name", [name for name, scene in presets().items() if scene.model.classic])
def test_every_peer_passes_the_oracle_or_is_reported_missing(cli, name):
    expected = peers.peers_of(small(name), device.start().backend)
    if not expected and name not in (DISK, MANDELBROT, RAYMARCH, WALKS):
        pytest.skip("its peers need a card")
    ran = cli("bench", *small_arguments(name), "--peers")
    rows = [json.loads(line) for line in ran.out.splitlines()[1:]]
    assert ran.status == 0 and expected
    for peer in expected:
        assert {row["status"] for row in rows if row["system"] == peer.system} == {
            "ok" if peer.installed else "missing"
        }


@pytest.mark.parametrize("name", shapes.SCENES)
def test_a_preset_that_is_written_in_cuda_has_that_peer_until_it_is_edited(cli, name):
    (peer,) = peers.peers_of(scene := open_scene(name, {"width": 96, "height": 54}), "cuda")
    assert not peers.peers_of(scene.with_settings({"shape": "sphere(1)"}), "cuda")
    if device.current().is_cuda and peer.installed:
        ran = cli("bench", name, "--size", "96x54", "--math-tier", "fast", "--peers")
        assert ran.status == 0 and json.loads(ran.out.splitlines()[-1])["system"] == peer.system


def test_a_wrong_peer_gets_no_timing_and_a_missing_one_is_named(cli, monkeypatch):
    backend = device.current().backend
    wrong = peers.Peer("wrong", backend, "in_numba", "numba", "numba", ("raymarch",), tuned=True)
    absent = peers.Peer("absent", backend, "", "no_such_module", "its-package", ("raymarch",), tuned=True)
    monkeypatch.setattr(peers, "PEERS", (wrong, absent))
    baseline = peers.Baseline(lambda: None, lambda: small(RAYMARCH).parameters.balls_at(0).balls.repeat(999))
    monkeypatch.setattr("simloupe.bench.peers.in_numba.BASELINES", {"raymarch": lambda *_: baseline})
    ran = cli("bench", *small_arguments(RAYMARCH), "--peers")
    *_, failed, missing = map(json.loads, ran.out.splitlines())
    assert ran.status == 1 and (failed["system"], failed["status"], "median_ns" in failed) == ("wrong", "failed", False)
    assert (missing["status"], missing["note"]) == ("missing", "its-package is not installed")


def test_the_table_and_the_chart_give_ratios_and_the_share_of_the_limit():
    name = "<a & b>"
    rows = [
        meta_row("card", "cuda", flops_limit=1e12, bytes_limit=1e9),
        timing_row(name, "latency_ns", "exact", [4e6], flops=9e9, counted_flops=1e9, counted_bytes=5e5),
        timing_row(name, "latency_ns", "fast", [2e6], flops=9e9, counted_flops=1e9, counted_bytes=5e5),
        timing_row(name, "latency_ns", "fast", [5e6], system="warp"),
        timing_row(name, "latency_ns", "fast", [9e6], system="slow"),
        failed_row(name, "fast", "wrong", "cuda-c"),
        missing_row(name, "numba", "not installed"),
        timing_row(name, "compile_cold_ns", "fast", [2e9]),
        timing_row(name, "compile_cached_ns", "fast", [3e8]),
    ]
    cells = [cell.strip() for cell in report.table(rows).splitlines()[-1].strip("|").split("|")]
    assert cells[:7] == [name, "2.00 ms", "4.00 ms", "5.00 ms (2.50×)", "9.00 ms (4.50×)", "failed", "missing"]
    assert cells[7:] == ["2.50×", "50%", "2.00 s, 300 ms"]
    chart = ElementTree.fromstring(report.chart(rows))
    assert name in chart.itertext()
    assert [float(bar.get("width")) for bar in chart.findall("{*}rect")[1:]] == [340, 170, 136]


def test_compile_rows_come_from_new_processes(cli):
    ran = cli("bench", *small_arguments("stencil5_f32_4096x4096"), "--compile")
    *_, cold, cached = map(json.loads, ran.out.splitlines())
    assert (cold["metric"], cached["metric"]) == ("compile_cold_ns", "compile_cached_ns")
    assert cold["median_ns"] > 0 and cached["median_ns"] > 0


def test_the_battery_has_every_classic_workload_and_each_solver():
    scenes = [presets()[name] for name in battery.standard_workloads()]
    assert all(scene.model.workloads for scene in scenes) and sum(scene.model.classic for scene in scenes) == 10
    assert {scene.model.kind for scene in scenes if not scene.model.classic} == {
        "nbody",
        "mandelbrot",
        "raymarch",
        "wos",
    }


def test_a_kernels_share_is_of_whichever_limit_binds_it():
    ceiling = limits.measure()
    assert ceiling.share(ceiling.flops, 1, 4) == ceiling.share(1, ceiling.moved_bytes, 4) == 0.25
