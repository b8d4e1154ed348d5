"""Other programs' frames, as people really save them."""

import json
import pickle
import shlex
import tracemalloc

import imageio.v3 as imageio
import numpy as np
import pytest

import simloupe
from simloupe.dumps import foreign
from simloupe.scenes.viewing.palettes import palette

STACK = np.arange(4 * 6 * 10, dtype=np.float32).reshape(4, 6, 10)
REFERENCE = "import numpy as np\ndef reference(index, channel):\n    return np.arange(60).reshape(6, 10) + 60 * index\n"


def saved(folder, frames, names=None):
    folder.mkdir(exist_ok=True)
    for name, frame in zip(names or [f"step_{at}.npy" for at in range(len(frames))], frames, strict=True):
        frame.tofile(folder / name) if name.endswith(".f32") else np.save(folder / name, frame)
    return folder


def described(folder, **changes):
    about = {"workload": "ink", "kind": "fluid", "m": 6, "n": 10, "frames": 4, "dt": 1, "substeps": 1, "layout": "rows"}
    saved(folder, STACK, [f"ink-f{at:04d}.f32" for at in range(4)])
    (folder / "ink.json").write_text(json.dumps(about | changes))
    return folder


SOURCES = {
    "npy": lambda at: [saved(at / "run", STACK)],
    "f32": lambda at: [saved(at / "run", STACK, [f"{n}.f32" for n in (1, 2, 10, 11)]), "--size", "10x6"],
    "stack": lambda at: [saved(at / "run", [STACK], ["all.npy"]) / "all.npy"],
    "raw stack": lambda at: [saved(at / "run", [STACK], ["all.f32"]) / "all.f32", "--size", "10x6"],
    "flat stack": lambda at: [saved(at / "run", [STACK.reshape(4, 60)], ["all.npy"]) / "all.npy", "--size", "10x6"],
    "unknown kind": lambda at: [described(at / "run")],
    "a plug-in's dump": lambda at: [described(at / "run", format=1, scene={"kind": "fluid"}, channel="dye")],
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_command_takes_every_source(cli, tmp_path, source):
    path, *size = SOURCES[source](tmp_path)
    assert np.array_equal(simloupe.load(path, size=(10, 6) if size else None)[:], STACK)
    (reference := tmp_path / "right.py").write_text(REFERENCE)
    alone = cli("verify", path, *size, "--strict")
    assert alone.status == 1 and "4 frames are unconfirmed" in alone.out and "0 of 4 frames passed" in alone.out
    assert cli("verify", path, *size, "--reference", reference, "--strict").status == 0
    reference.write_text(REFERENCE.replace("* index", "* index + (index == 2)"))
    wrong = cli("verify", path, *size, "--reference", reference)
    complaint, command, *_ = wrong.out.splitlines()
    assert wrong.status == 1 and "frame 2" in complaint and "3 of 4 frames passed" in wrong.out
    assert cli(*shlex.split(command.partition(": simloupe ")[2])).out.startswith(complaint)
    assert cli("diff", path, saved(tmp_path / "other", STACK), *size).status == 0
    assert cli("encode", path, *size, "--png", tmp_path / "last.png").status == 0
    picture = np.ascontiguousarray(imageio.imread(tmp_path / "last.png")[..., :3])
    ends = palette("magma", 1024)[[0, -1]].view(np.uint8).reshape(2, 4)[:, :3]
    assert picture.shape == (6, 10, 3) and np.array_equal(picture[[0, -1], [0, -1]], ends)


@pytest.mark.parametrize(
    "names",
    [
        "step_2 step_10 step_100",
        "9 10 11",
        "u_128x128_8_final u_128x128_9_final u_128x128_10_final",
        "t_0.25 t_0.5 t_1",
        "t1e-05 t0.0001 t0.001",
        "run1.9 run1.10 run1.11",
        "step9_t0.9 step10_t1.0 step11_t1.1",
        "Ü 0099|Ü 0100|Ü 10000",
    ],
)
def test_files_come_in_natural_order_among_strays(tmp_path, names):
    names = [f"{name}.npy" for name in names.split("|" if "|" in names else " ")]
    saved(tmp_path, STACK[:3], names)
    saved(tmp_path, STACK[:3, :2], ["mask.npy", "mesh2d.npy", names[0].replace(".npy", " (copy).npy")])
    for stray in ("notes.txt", f"._{names[1]}", "step_3.png"):
        (tmp_path / stray).write_text("not frames")
    (tmp_path / "plot.json").write_text('{"layout": "wide"}')
    assert np.array_equal(simloupe.load(tmp_path)[:], STACK[:3])


def test_several_series_are_told_apart_and_gaps_are_named(cli, tmp_path):
    for number, name in enumerate(["u1", "u2", "p"]):
        saved(tmp_path, STACK + number, [f"{name}_{at}.npy" for at in (0, 10, 20, 40)])
    with pytest.raises(simloupe.InputError, match="p, u1, u2"):
        simloupe.load(tmp_path)
    assert np.array_equal(simloupe.load(tmp_path, "u2")[:], STACK + 1)
    ran = cli("diff", tmp_path / "u1", tmp_path / "p", "--atol", 2)
    assert ran.status == 0 and "skip between u1_20.npy and u1_40.npy" in ran.err
    assert cli("verify", tmp_path).out.count("4 frames are unconfirmed") == 3
    saved(tmp_path, STACK[:1], ["p_010.npy"])
    assert "p_010.npy and p_10.npy have the same number" in cli("verify", tmp_path).err


@pytest.mark.parametrize("kind", ["<f8", ">f4", ">f8", "f2", "u1", ">i2", "i8", "?", "c16"])
@pytest.mark.parametrize("order", "CF")
def test_any_type_and_order_gives_the_same_numbers(cli, tmp_path, monkeypatch, kind, order):
    monkeypatch.setattr(foreign, "_BYTES_MAPPED", 100)
    stack = STACK.astype(kind, order)
    expected = np.stack([stack.real, stack.imag], -1) if kind == "c16" else stack
    np.save(tmp_path / "all.npy", stack)
    for path in (tmp_path / "all.npy", saved(tmp_path / "run", [one.copy(order) for one in stack])):
        frame = simloupe.load(path)[-1]
        assert np.array_equal(frame, expected[-1]) and frame.dtype.isnative and frame.flags.writeable
        assert simloupe.verify(path, reference=lambda index, _: stack[index])
    assert cli("encode", path, "--png", tmp_path / "last.png").status == 0


def test_one_frame_is_read_and_not_the_stack(tmp_path):
    np.lib.format.open_memmap(tmp_path / "all.npy", "w+", "f4", (2000, 256, 256))[1500] = 7
    simloupe.load  # noqa: B018
    tracemalloc.start()
    frame, (_, peak) = simloupe.load(tmp_path / "all.npy")[1500], tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (frame == 7).all() and peak < 20e6


def painted(cli, folder, frame, *settings):
    saved(folder, [frame])
    assert cli("encode", folder, "--png", folder / "it.png", *(f"--set={one}" for one in settings)).status == 0
    return imageio.imread(folder / "it.png")[..., :3].astype(int)


def test_each_shape_is_drawn_as_what_it_is(cli, tmp_path):
    rgb = np.random.default_rng(0).integers(0, 200, (6, 10, 3), np.uint8)
    assert np.array_equal(painted(cli, tmp_path, rgb), rgb)
    assert np.array_equal(painted(cli, tmp_path, rgb / 255), rgb)
    square = STACK[0, :, :6] ** 2
    plain = painted(cli, tmp_path, square)
    assert np.abs(painted(cli, tmp_path, 1 + square.astype(float) * 1e-13) - plain).max() <= 1  # flat in float32
    assert np.array_equal(painted(cli, tmp_path, square[::-1].T, "look.axes=xy"), plain)
    volume = np.stack([square * (at == 3) for at in range(7)])
    assert np.array_equal(painted(cli, tmp_path, volume), plain)
    assert np.ptp(painted(cli, tmp_path, volume, "look.slice=0"), axis=(0, 1)).max() == 0
    assert painted(cli, tmp_path, np.where(square == 1, np.nan, square))[0, 1].tolist() == [255, 0, 255]
    spike = painted(cli, tmp_path, np.arange(100_000) == 75_000).max(axis=2) > 100
    assert spike[100].sum() <= 2 and abs(spike[100].argmax() - 701) <= 1 and spike[-23, 50:900].all()
    for points in (corners := np.array([[0, 0], [1, 0], [1, 1], [1, 1], [0.5, 0]]), corners.T):
        lit = painted(cli, tmp_path, points).max(axis=2) > 100
        assert lit.sum() == 16 and lit[:40, -40:].any() and not lit[:40, :40].any()


def test_a_value_that_is_not_finite_fails_with_no_reference_but_may_be_expected(cli, tmp_path):
    frames = STACK.copy()
    frames[1, 4, 7], frames[3, 0, 0] = np.nan, np.inf
    ran = cli("verify", saved(tmp_path, frames))
    assert ran.status == 1 and "step_1.npy is wrong: 1 cell is not finite: nan at [4, 7]" in ran.out
    assert "wrong: frames 1, 3" in ran.out and simloupe.verify(tmp_path, reference=lambda index, _: frames[index])
    assert simloupe.verify(tmp_path, reference=lambda index, _: -frames[index], rtol=3).frames[3]["wrong"] == 1


@pytest.mark.parametrize(("kind", "value", "change"), [("f8", 1, 1e-15), ("u8", 2**63, 1), ("f4", 1, 1e-6)])
def test_a_reference_sees_the_last_bits(tmp_path, kind, value, change):
    right = np.full((2, 6, 10), value, kind)
    (wrong := right.copy())[1, 2, 3] += change
    report = simloupe.verify(saved(tmp_path, wrong), reference=lambda index, _: right[index])
    assert [one["verdict"] for one in report.frames] == ["passed", "failed"] and "[2, 3]" in str(report)


def test_a_reference_outranks_the_oracle_of_a_known_kind(cli, tmp_path):
    (tmp_path / "right.py").write_text(REFERENCE)
    assert cli("verify", described(tmp_path, kind="mandelbrot")).status == 1
    assert cli("verify", tmp_path, "--reference", tmp_path / "right.py", "--strict").status == 0


class Marking:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_bad_frames_are_named_and_nothing_in_a_folder_is_run(cli, tmp_path, monkeypatch):
    mark, folder = tmp_path / "ran", saved(tmp_path / "run", [*STACK, *STACK[:2]])
    np.save(folder / "step_0.npy", np.array([Marking(mark)]), allow_pickle=True)
    (folder / "step_2.npy").write_bytes(pickle.dumps(Marking(mark)))
    (folder / "step_3.npy").write_bytes((folder / "step_3.npy").read_bytes()[:-4])
    np.save(folder / "step_4.npy", STACK[0].T)
    for name in ("reference", "numpy", "sitecustomize", "__init__"):
        (folder / f"{name}.py").write_text(f"open({str(mark)!r}, 'w')")
    monkeypatch.chdir(folder)
    ran = cli("verify", ".")
    assert ran.status == 1 and "unreadable: frames 0, 2–3" in ran.out and "(10, 6), and not (6, 10)" in ran.out
    assert cli("encode", ".", "--png", "last.png").err.count("is left out") == 4
    assert cli("diff", ".", ".").status == 1 and simloupe.verify(".").verdict == "failed"
    assert "not a whole .npy array of numbers" in cli("verify", "step_0.npy").err and not mark.exists()


@pytest.mark.parametrize(
    ("name", "array", "options", "message"),
    [
        ("a_0.f32", STACK[0], [], "holds 60 values, and no <workload>.json gives their shape"),
        ("a_0.f32", STACK[0], ["--size", "7x7"], "has 240 bytes, and a frame of 7x7 has 196"),
        ("a_0.f32", STACK[0], ["--size", "5x4"], "3 times the bytes"),
        ("a_0.f32", STACK[0], ["--size", "0x4"], "at least 1"),
        ("a_0.npy", np.zeros((0, 3)), [], "is empty"),
        ("a_0.npy", np.array(["a"]), [], "not plain numbers"),
        ("a_0.npy", np.zeros(3, "f4,f4"), [], "not plain numbers"),
        ("all.npy", STACK, [], "Name a stack itself"),
    ],
)
def test_what_cannot_be_frames_is_refused(cli, tmp_path, name, array, options, message):
    ran = cli("verify", saved(tmp_path, [array], [name]), *options)
    assert ran.status == 2 and message in ran.err


def test_a_movie_cannot_replace_a_frame(cli, tmp_path):
    ran = cli("encode", saved(tmp_path, STACK), "--gif", tmp_path / "step_1.npy")
    assert ran.status == 2 and "it is an input" in ran.err


def test_one_frame_of_a_dump_names_the_dump(cli, tmp_path):
    described(tmp_path)
    ran = cli("verify", tmp_path / "ink-f0001.f32")
    assert ran.status == 2 and f"one frame of the dump {tmp_path / 'ink'}" in ran.err
    assert np.array_equal(simloupe.load(tmp_path / "ink")[1], STACK[1])
    assert np.array_equal(simloupe.load(tmp_path / "ink-f0001.f32", size=(10, 6))[0], STACK[1])
