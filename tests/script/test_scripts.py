"""Unchanged Taichi scripts, through the commands and the window."""

import json

import numpy as np
import psutil
import pytest
from PySide6.QtCore import QPoint, Qt

import simloupe
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import command_line, save_scene
from simloupe.scenes.oracle import Reference
from simloupe.scenes.script.layout import NO_CELL, ArrangedProjection, arranged
from simloupe.scenes.viewing.projection import GridProjection
from simloupe.ui.application import open_window
from support import spawn

SCRIPT = """\
import pathlib
import numpy as np
import taichi as ti

pathlib.Path(__file__).with_suffix(".ran").open("a").write("x")
ti.init(arch=ti.vulkan, fast_math=True)
u = ti.field(float, (12, 7))
pairs = ti.Vector.ndarray(2, float, 5)
print("from Python")

@ti.kernel
def grow():
    print("from a kernel")
    for i, j in u:
        u[i, j] = ti.sqrt(u[i, j] * 0.3 + i) / (j + 3)

@ti.kernel
def spoil(now: int):
    if now:
        u[4, 2] = ti.sqrt(-u[4, 2])

gui = ti.GUI("test", (48, 32), background_color=0x0000FF)
while gui.running:
    grow()
    spoil(False)
    grow()
    gui.circles(np.array([[0.25, 0.75]]), radius=3, color=0xFF0000)
    gui.show()
"""
REFERENCE = """\
import numpy as np

def reference(index, channel):
    print("from the reference")
    i, j = np.indices((12, 7), np.float32)
    u = np.zeros_like(i)
    for _ in range(2 * index + 2):
        u = np.sqrt(u * np.float32(0.3) + i) / (j + 3)
    return u if channel == "u" else None
"""
INTERACTIVE = """\
import taichi as ti

ti.init()
seen = ti.ndarray(float, 5)
gui = ti.GUI("test", (40, 20))
slider, button = gui.slider("size", 2, 4), gui.button("go")
while gui.running:
    for event in gui.get_events(gui.PRESS):
        seen[0] += event.key == button
        if event.key == gui.LMB:
            seen[1], seen[2] = event.pos
    seen[3], seen[4] = gui.is_pressed("t"), slider.value
    print("SEEN", *[f"{seen[at]:.1f}" for at in range(5)], file=open(__file__ + ".log", "a"))
    gui.show()
"""


def scripts_running(script):
    children = psutil.Process().children(recursive=True)
    return [one for one in children if one.status() != psutil.STATUS_ZOMBIE and str(script) in one.cmdline()]


def test_a_picture_is_dumped_and_never_called_right_and_its_dump_runs_nothing(cli, write, tmp_path):
    script, out = write(SCRIPT), tmp_path / "out"
    ran = cli("dump", script, "--dir", out, "--frames", 2)
    assert (ran.status, ran.out) == (0, f"{out / 'mine.json'}\n")
    assert "2 frames are unconfirmed" in ran.err
    picture = simloupe.load(out)[1]
    assert picture.shape == (32, 48, 3)
    assert (picture[8, 12].round(3).tolist(), picture[24, 12].round(3).tolist()) == ([1, 0, 0], [0, 0, 1])
    assert cli("encode", out, "--png", tmp_path / "last.png").status == 0
    checked = cli("verify", out, "--strict", "--json")
    assert checked.status == 1 and f"has not changed since, and runs only when named: simloupe {script}" in checked.err
    assert [json.loads(line)["verdict"] for line in checked.out.splitlines()] == ["unconfirmed"] * 2
    save_scene(open_scene(script), tmp_path / "scene.toml")
    (tmp_path / "link.toml").symlink_to(script)
    write(SCRIPT + "# edited\n")
    for scene in (out / "mine.json", tmp_path / "scene.toml", tmp_path / "link.toml"):
        refused = cli("dump", scene, "--dir", tmp_path / "again")
        assert refused.status == 2 and str(script) in refused.err
        assert ("has changed" in refused.err) == (scene.stem != "link")
    with pytest.raises(simloupe.InputError, match="never runs Python"):
        open_scene(out / "mine.json").runner("exact", ["picture"]).seek(0)
    assert script.with_suffix(".ran").read_text() == "x"


def test_a_field_has_numpys_bytes_and_one_wrong_cell_is_found(cli, write, tmp_path):
    script, reference, out = write(SCRIPT), write(REFERENCE, "right.py"), tmp_path / "out"
    ran = cli("dump", script, "--dir", out, "--frames", 3, "--channel", "u", "--reference", reference)
    assert ran.status == 0 and "Computed as written: yes" in ran.err and "from" not in ran.out
    assert "0 of 3 frames passed" in cli("verify", out).out
    assert cli("verify", out, "--reference", reference, "--strict").status == 0
    other = write(REFERENCE.replace("    return", "    u[9, 5] += 0.01 * (index == 1)\n    return"), "other.py")
    failed = cli("verify", out, "--reference", other)
    assert failed.status == 1 and "frame 1" in failed.out and "u at [9, 5]" in failed.out
    for tolerance, status in (("--atol=0.011", 0), ("--atol=0.009", 1), ("--rtol=0.1", 0), ("--rtol=0.011", 1)):
        assert cli("verify", out, "--reference", other, tolerance).status == status
    for text, words in (
        (REFERENCE.replace("return u", "return u.T"), "the shape (7, 12)"),
        (REFERENCE.replace("u = np.zeros", "u = np.nought"), "bad.py, line 6: AttributeError"),
        ("", "no function reference"),
    ):
        refused = cli("verify", out, "--reference", write(text, "bad.py"))
        assert refused.status == 2 and words in refused.err


def test_the_first_nan_is_traced_to_its_kernel(cli, write, tmp_path):
    script = write(SCRIPT.replace("spoil(False)", "spoil(gui.frame == 2)"))
    ran = cli("dump", script, "--dir", tmp_path / "out", "--frames", 5)
    assert ran.status == 1 and "Frame 2: u[4, 2] is nan, first seen after the kernel spoil (mine.py" in ran.err
    assert len(list((tmp_path / "out").glob("*.f32"))) == 2


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("/ (j + 3)", "/ nothing", 'mine.py, line 15: TaichiNameError: Name "nothing" is not defined'),
        ("spoil(False)", "1 / (gui.frame - 1)", "mine.py, line 25: ZeroDivisionError"),
        ("def grow():", "def grow(:", "mine.py, line 12: SyntaxError"),
        ("while gui.running", "for _ in range(2)", "ended after 2 frames"),
    ],
)
def test_a_mistake_is_one_message_at_its_line(cli, write, tmp_path, old, new, words):
    ran = cli("dump", write(SCRIPT.replace(old, new)), "--dir", tmp_path / "out", "--frames", 3)
    assert ran.status == 2 and words in ran.err and "Traceback" not in ran.err


@pytest.mark.parametrize("shape", [(1,), (10,), (10, 2), (6, 5), (6, 5, 2, 2)])
def test_every_cell_has_one_place_in_the_picture(shape):
    cells = arranged(shape, False)
    assert sorted(cells[cells != NO_CELL]) == list(range(np.prod(shape)))
    rows, columns, slices = cells.shape
    projection = ArrangedProjection(GridProjection(rows, columns, 0, 0, columns, rows), cells, slices - 1)
    last = int(np.prod(shape)) - 1
    assert projection.cell_at(*np.ravel(projection.places(np.array([last])))) == last


def test_the_window_checks_a_field_and_reloads_past_a_mistake_and_an_endless_loop(qtbot, write):
    script = write(SCRIPT)
    scene = open_scene(script).with_reference(Reference(write(REFERENCE, "right.py")))
    with open_window(scene, "auto", "exact") as window:
        player, notices = window.player, []
        player.noticed.connect(notices.append)

        def until(condition):
            qtbot.waitUntil(lambda: bool(condition()), timeout=120_000)

        def checked(status):
            until(lambda: not player.busy and (now := window.check_log.current) and now.finding.status == status)

        until(lambda: player.picture and player.picture.index > 1)
        until(lambda: all(name in "".join(window.overlay.lines()) for name in ("grow", "spoil")))
        assert [window.header.channel.itemText(at) for at in range(3)] == ["picture", "u", "pairs"]
        player.set_playing(False)
        checked("unconfirmed")
        player.want(channel="u")
        checked("passed")
        command = command_line(player.wanted.scene, "exact", "u")
        assert "--reference" in command and "shapes" not in command
        write(SCRIPT.replace("0.3", "nothing"))
        until(lambda: notices)
        assert "mine.py, line 15" in notices[0] and player.picture.run < player.wanted.run
        write(SCRIPT.replace("    spoil(False)", "    while True: pass"))
        until(lambda: script.with_suffix(".ran").read_text() == "xxx")
        (endless,) = scripts_running(script)
        write(SCRIPT.replace("0.3", "0.31"))
        checked("failed")
        assert (player.picture.index, script.with_suffix(".ran").read_text()) == (0, "xxxx")
        until(lambda: endless not in scripts_running(script))


def test_sliders_buttons_keys_and_the_mouse_reach_the_script(qtbot, write):
    script = write(INTERACTIVE)
    with open_window(open_scene(script), "auto", "exact") as window:
        view, bar = window.view, window.script_bar
        qtbot.waitUntil(lambda: len(bar.widgets) == 2, timeout=120_000)
        bar.widgets[0].setValue(750)
        bar.widgets[1].click()
        height = min(view.height(), view.width() / 2)
        qtbot.mouseClick(view, Qt.LeftButton, pos=view.rect().center() + QPoint(int(0.4 * height), -int(0.3 * height)))
        qtbot.keyPress(view, Qt.Key_T)
        log = script.with_suffix(".py.log")
        qtbot.waitUntil(lambda: "SEEN 1.0 0.7 0.8 1.0 3.5" in log.read_text(), timeout=30_000)
        assert window.player.wanted.tier == "exact"


def test_wider_defaults_and_a_fast_guis_one_image_are_kept(write):
    script = write("""\
import taichi as ti

ti.init(default_fp=ti.f64, default_ip=ti.i64)
image = ti.Vector.field(3, ti.f32, (4, 4))

@ti.kernel
def fill(tiny: float):
    for i, j in image:
        image[i, j] = ((1 + tiny) - 1) / tiny
        image[i, j] *= ti.f32(0.5)

gui = ti.GUI("test", 4, fast_gui=True)
fill(2**-40)
gui.set_image(image)
while True:
    gui.show()
""")
    assert [np.unique(frame).tolist() for frame in simloupe.frames(script, {"frames": 2})] == [[0.5], [0.5]]


def test_kernels_whose_bytes_can_differ_are_named_and_a_changed_shape_stops_a_dump(write):
    bodies = {
        "own_cell": "x[i] += 1; v[i].x -= 1; a[i] *= 2",
        "own_variable": "mine = 0.0; mine += x[i]; x[i] = mine",
        "counts": "n[0] += 1",
        "scatters": "v[i // 2] += 1",
        "reduces": "total += x[i]",
        "calls": "ti.atomic_add(a[0], 1)",
        "draws": "x[i] = ti.randn()",
        "tallies": "ti.atomic_add(n[0], 1)",
        "takes_a_slot": "x[ti.atomic_add(n[1], 1)] = i",
        "lists": "pile[0].append(i)",
    }
    head = "(a: ti.types.ndarray()):\n    total = 0.0\n    x[0] += 1\n    for i in x:\n        "
    script = write(
        "import taichi as ti\nti.init()\n"
        "x, n, v, a = ti.field(float, 4), ti.field(int, 4), ti.Vector.field(2, float, 4), ti.ndarray(float, 4)\n"
        "pile = ti.field(int)\nti.root.dense(ti.i, 1).dynamic(ti.j, 8).place(pile)\n"
        + "".join(f"@ti.kernel\ndef {name}{head}{body}\n    x[1] = total\n{name}(a)\n" for name, body in bodies.items())
        + "gui = ti.GUI('test', 4)\ngui.show()\na = ti.ndarray(float, 5)\ngui.show()\n"
    )
    out, err = (run := spawn("dump", script, "--channel", "a", "--dir", script.parent / "out")).communicate()
    assert run.returncode == 2 and "a has changed its shape from (4,) to (5,)" in err
    named = "scatters (float atomics), reduces (float atomics), calls (float atomics), draws (ti.random), "
    named += "takes_a_slot (the order of atomics), lists (the order of appends)."
    assert f"everywhere: {named}" in err and not out
