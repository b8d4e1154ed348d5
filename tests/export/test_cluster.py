import socket

import psutil
import pytest

from simloupe.export import cluster
from support import DISK, RAYMARCH, frame_bytes, small_arguments, spawn, wait_for

distributed = cluster.distributed
ARGUMENTS = ["dump", *small_arguments(RAYMARCH), "--frames", 150, "--dir"]


def test_a_local_cluster_gives_one_machines_bytes(cli, tmp_path):
    export = spawn(*ARGUMENTS, tmp_path / "spread", "--cluster", "local", "--png", tmp_path / "spread.png")
    assert cli(*ARGUMENTS, tmp_path / "alone", "--png", tmp_path / "alone.png").status == 0
    _, errors = export.communicate()
    assert export.returncode == 0, errors
    assert frame_bytes(tmp_path / "spread") == frame_bytes(tmp_path / "alone")
    assert (tmp_path / "spread.png").read_bytes() == (tmp_path / "alone.png").read_bytes()


def test_a_lost_workers_frames_are_made_again(cli, tmp_path):
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=2, **quiet) as local:
        export = spawn(*ARGUMENTS, tmp_path / "spread", "--cluster", local.scheduler_address)
        wait_for((tmp_path / "spread" / f"{RAYMARCH}-f0010.f32").exists)
        psutil.Process(next(iter(local.workers.values())).pid).kill()
        assert export.poll() is None
        _, errors = export.communicate()
    assert export.returncode == 0, errors
    cli(*ARGUMENTS, tmp_path / "alone")
    assert frame_bytes(tmp_path / "spread") == frame_bytes(tmp_path / "alone")


@pytest.mark.parametrize("name", [DISK, "wos_disk"])
def test_a_scene_with_state_is_refused(cli, tmp_path, name):
    ran = cli("dump", name, "--dir", tmp_path / "dump", "--cluster", "local")
    assert ran.status == 2 and "grows from the one before" in ran.err
    assert not (tmp_path / "dump").exists()


def test_a_scheduler_that_does_not_answer_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_SECONDS_TO_CONNECT", 1)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        ran = cli(*ARGUMENTS, tmp_path, "--cluster", address)
    assert ran.status == 2 and address in ran.err
