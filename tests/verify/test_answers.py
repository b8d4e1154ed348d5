"""Whether a frame was computed as written and whether it is accurate, as each command says them."""

import json
from dataclasses import replace

import numpy as np
import pytest

from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.oracle import Accuracy, Law
from simloupe.verify.sampling import affordable_cells
from support import DISK, MANDELBROT, frame_bytes, small, small_arguments

NAME = "stencil5_f32_4096x4096"
ORACLE = type(small(NAME).oracle())


def findings(ran):
    return [json.loads(line) for line in ran.out.splitlines()]


def answers(record):
    return record["verdict"], record["as_written"], record["accurate"]


@pytest.mark.parametrize(
    ("laws", "status", "said", "expected"),
    [
        ((), 0, "ccurate: not judged", ("passed", True, None)),
        ((Law("the error", 1, 2),), 0, "ccurate: yes", ("passed", True, True)),
        ((Law("the error", 3, 2),), 1, "ccurate: no (of the corners)", ("failed", True, False)),
    ],
)
def test_both_answers_are_given_everywhere(cli, tmp_path, monkeypatch, laws, status, said, expected):
    monkeypatch.setattr(ORACLE, "accuracy", lambda *_: Accuracy(laws, "take more care", "of the corners"))
    made, checked = cli("dump", *small_arguments(NAME), "--dir", tmp_path), cli("verify", tmp_path)
    assert made.status == checked.status == status and len(frame_bytes(tmp_path)) == 1
    for text in (made.err, checked.out):
        assert "omputed as written: yes" in text and said in text
        assert ("emedy: take more care" in text) == ("the error is 3, over 2" in text) == bool(status)
    recorded = json.loads((tmp_path / f"{NAME}.json").read_text())["verdicts"]
    for (record,) in (recorded, findings(cli("verify", tmp_path, "--json"))):
        assert answers(record) == expected and ("remedy" in record) == bool(status)


def test_a_wrong_frame_is_never_called_accurate(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(ORACLE, "accuracy", lambda *_: Accuracy((Law("the error", 1, 2),)))
    cli("dump", *small_arguments(NAME), "--dir", tmp_path)
    frame = tmp_path / f"{NAME}-f0000.f32"
    frame.write_bytes(bytes(frame.stat().st_size))
    assert answers(*findings(cli("verify", tmp_path, "--json"))) == ("failed", False, None)


@pytest.mark.parametrize(("left_out", "verdict"), [(4, "passed"), (6, "unconfirmed")])
def test_a_frame_is_unconfirmed_if_most_of_its_subject_is_left_out(cli, tmp_path, monkeypatch, left_out, verdict):
    def expect(oracle, evidence, own=ORACLE.expect):
        marks = {"subject": evidence.cells < 10, "excluded": evidence.cells < left_out}
        return {channel: replace(part, **marks) for channel, part in own(oracle, evidence).items()}

    cli("dump", *small_arguments(NAME), "--dir", tmp_path)
    monkeypatch.setattr(ORACLE, "expect", expect)
    monkeypatch.setattr(ORACLE, "doubt", lambda *_: "the corner is in doubt")
    lenient, strict = cli("verify", tmp_path), cli("verify", tmp_path, "--strict", "--json")
    doubted = verdict == "unconfirmed"
    assert (lenient.status, strict.status, findings(strict)[0]["verdict"]) == (0, doubted, verdict)
    assert ("the corner is in doubt (frame 0)" in lenient.out) == doubted


def test_a_long_report_names_every_bad_frame_in_a_few_lines(cli, tmp_path):
    cli("dump", MANDELBROT, "--size", "8x8", "--frames", 100, "--dir", tmp_path, "--verify", "off")
    paths = sorted(tmp_path.glob("*.f32"))
    for path in paths[10:40]:
        path.unlink()
    for path in [paths[3], *paths[50:]]:
        path.write_bytes(bytes(256))
    paths[45].write_bytes(b"")
    ran = cli("verify", tmp_path)
    assert ran.status == 1 and len(ran.out.splitlines()) <= 20
    for line in ("missing: frames 10–39", "wrong: frames 3, 50–99", "short: frame 45", "no in 82, yes in 18 of 100"):
        assert line in ran.out
    lines = findings(cli("verify", tmp_path, "--json"))
    assert [line["frame"] for line in lines] == list(range(100))
    assert sum(line["verdict"] == "failed" for line in lines) == 82


def test_more_seconds_buy_more_cells_up_to_the_whole_frame(cli, tmp_path, monkeypatch):
    cli("dump", NAME, "--size", "320x180", "--dir", tmp_path)
    monkeypatch.setattr(ORACLE, "seconds_for_a_cell", lambda *_: 0.01)
    runs = [cli("verify", tmp_path, "--json", "--seconds", seconds) for seconds in (1, 30, 300, "inf")]
    counts = [findings(ran)[0]["checked"] for ran in runs]
    assert counts[0] < 1000 < 3000 < counts[1] < 4000 < 28_000 < counts[2] < 32_000 < counts[3] == 320 * 180
    assert cli("verify", tmp_path, "--seconds", 0).status == 2


@pytest.mark.parametrize("index", range(4))
def test_no_tile_slips_through_the_cells_of_a_costly_frame(monkeypatch, index):
    monkeypatch.setattr(ORACLE, "seconds_for_a_cell", lambda *_: 0.02)
    read = np.zeros((180, 320), bool)
    read.flat[affordable_cells(open_scene(NAME, {"width": 320, "height": 180}).oracle(), "fast", index)] = True
    assert read.sum() < 1100 and np.lib.stride_tricks.sliding_window_view(read, (16, 16)).any((2, 3)).all()


def test_part_of_a_frame_of_bodies_has_each_coordinate():
    cells = affordable_cells(open_scene(DISK, {"bodies": 200_000}).oracle(), "fast", 0)
    assert 1000 < len(np.unique(cells % 200_000)) < len(cells) / 2.5
