"""A lesson's file: what it keeps, what it carries, and what it refuses."""

import shutil
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from simloupe.engine.comparison import ComparisonSetup
from simloupe.lessons import packing
from simloupe.lessons.bookmark import Bookmark, Lesson, Moment
from simloupe.lessons.reading import is_lesson, read_lesson
from simloupe.lessons.scripts import runnable, script_of
from simloupe.lessons.shipped import shipped_lessons
from simloupe.lessons.writing import save_lesson
from simloupe.scenes.errors import InputError
from simloupe.scenes.files import replacing
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import presets

PAIR = "m,x,y,vx,vy\n1,0,0,0,0\n0.001,1,0,0,1\n"
STEP = 'kind = "lesson"\n[[step]]\nscene = { preset = "nbody_planets" }\n'


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


def lesson_of(*scenes, **moment):
    return Lesson("A lesson", steps=tuple(Bookmark(scene.name, Moment(scene, **moment)) for scene in scenes))


def written(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def kept(step):
    """All but where its files lie, and the name that its scene takes from the lesson's."""
    scene = step.moment.source
    recipe = scene.recipe() | scene.parameters.attached_digests()
    preview = {backend: scene.for_preview(backend).parameters.size_in_words for backend in ("cpu", "cuda")}
    return recipe, scene.title, preview, replace(step, moment=replace(step.moment, source=None))


def test_every_preset_and_shipped_lesson_comes_back_whole(tmp_path):
    shipped = [step for one in shipped_lessons() for step in read_lesson(one.path).steps]
    words = Bookmark('"""<b>&\\', replace(shipped[0].moment, split=0.25), 'Two\n\n  lines, ½ [step] """ \\ \t\x01.')
    lesson = Lesson("“Ünï”", "One line.", (*lesson_of(*presets().values()).steps, *shipped, words))
    assert save_lesson(lesson, tmp_path / "all.toml") == ""
    again = read_lesson(tmp_path / "all.toml")
    assert replace(again, steps=()) == replace(lesson, steps=())
    assert list(map(kept, again.steps)) == list(map(kept, lesson.steps))


def test_a_lesson_of_the_first_format_opens_whole():
    first, second = read_lesson(Path(__file__).parents[1] / "data" / "lesson-1" / "lesson.toml").steps
    assert (first.title, first.note, first.plot, first.play_from) == ("Two bodies", "One line.\nAnother.", "Drift", 2)
    comparison = ComparisonSetup(mode="split", tier="exact", settings={"integrator": "euler", "dt": 0.005})
    assert replace(first.moment, source=None) == Moment(None, 7, "velocity", "fast", comparison, 0.25, True, "nan")
    assert Path(first.moment.source.parameters.file).read_text() == PAIR and first.moment.source.parameters.dt == 0.01
    assert second.moment.source.parameters.re == "-0.743643887037158704752191506114774" and second.moment.frame == 3


def test_a_lesson_carries_its_files_to_another_machine(tmp_path, cache):
    here, there = tmp_path / "here", tmp_path / "there"
    contents = (PAIR, PAIR.replace("\n", "\r\n").replace("0.001", "0.5"))
    tables = [written(tmp_path / folder / "pair.csv", text) for folder, text in zip("ab", contents, strict=True)]
    np.save(array := tmp_path / "a" / "pair.npy", np.array([[1.0, 0, 0, 0, 0, 0, 0], [2, 1, 0, 0, 0, 1, 0]]))
    scenes = [open_scene(path, {"columns": "m x y z vx vy vz"} if path == array else {}) for path in (*tables, array)]
    lesson = lesson_of(*scenes, scenes[0], comparison=ComparisonSetup(mode="beside"))
    beside = ComparisonSetup(mode="beside", settings={"file": str(tables[1])})
    lesson = replace(lesson, steps=(*lesson.steps, *lesson_of(scenes[0], comparison=beside).steps))
    before = list(map(kept, lesson.steps[:4]))
    here.mkdir()
    assert save_lesson(lesson, here / "l.toml") == "" and str(tmp_path) not in (text := (here / "l.toml").read_text())
    assert list(tomllib.loads(text)["files"]) == ["pair.csv", "2/pair.csv", "pair.npy"] and PAIR in text
    for folder in "ab":
        shutil.rmtree(tmp_path / folder)
    steps = read_lesson(here.rename(there) / "l.toml").steps
    assert list(map(kept, steps[:4])) == before
    assert Path(steps[4].moment.comparison.settings["file"]).read_bytes() == contents[1].encode()
    Path(steps[0].moment.source.parameters.file).write_text("spoilt")
    assert kept(read_lesson(there / "l.toml").steps[0]) == before[0]


def test_a_file_too_large_to_carry_is_named_and_the_user_is_told(tmp_path, monkeypatch):
    monkeypatch.setattr(packing, "PACKED_MEGABYTES", 0)
    scene = open_scene(written(tmp_path / "talk" / "pair.csv", PAIR))
    assert "pair.csv, which must be sent along" in save_lesson(lesson_of(scene), tmp_path / "talk" / "l.toml")
    moved = (tmp_path / "talk").rename(tmp_path / "moved")
    assert read_lesson(moved / "l.toml").steps[0].moment.source.parameters.file == str(moved / "pair.csv")
    (moved / "pair.csv").unlink()
    with pytest.raises(InputError, match=r"step 1: file cannot be used: there is no file .*pair\.csv"):
        read_lesson(moved / "l.toml")


def test_a_script_is_named_and_cannot_run_as_it_is_read(tmp_path):
    scene = open_scene(written(tmp_path / "talk" / "mine.py", "secret = 1"))
    path = tmp_path / "talk" / "l.toml"
    assert "mine.py" in save_lesson(lesson_of(scene), path)
    assert "secret" not in path.read_text()
    moved = path.parent.rename(tmp_path / "moved")
    read = read_lesson(moved / "l.toml").steps[0].moment.source
    assert read.model != scene.model and read.model.when_named and script_of(read) == moved / "mine.py"
    assert runnable(read).model == scene.model


@pytest.mark.parametrize(
    "smuggled",
    [
        'preview = { cpu.script = "other.py", cuda.script = "other.py" }',
        'declarations = [{ key = "SCRIPT", value = \'"other.py"\', description = "", unit = "", '
        "limits = [], choices = [] }]",
    ],
)
def test_leave_to_run_one_script_is_not_leave_to_run_another(tmp_path, smuggled):
    text = f'kind = "lesson"\n[[step]]\n[step.scene]\nkind = "script"\nscript = "mine.py"\n{smuggled}'
    mine = written(tmp_path / "mine.py", "")
    scene = runnable(read_lesson(written(tmp_path / "l.toml", text)).steps[0].moment.source)
    assert script_of(scene.for_preview("cpu").with_settings({"frames": 2})) == mine


def test_a_lesson_as_a_person_types_it(tmp_path):
    text = """\ufeffKind = 'Lesson'\r\n[Scene]\r\nPreset = "NBody_Planets"\r\nDT = "0,5"\r\n[[Step]]\r\nTier = " Fast"\r
Frame = 3.0\r\nplot = "drift"\r\nChannel = "Velocity"\r\nNote = '''\r\nA\r\nB\r\n'''\r\nscene.Camera.FOV = 20\r
Comparison = { Mode = "Beside", Settings = { DT = 0.25 } }\r\n"""
    path = written(tmp_path / "Week 3.TOML", text)
    assert is_lesson(path)
    (step,) = (lesson := read_lesson(path)).steps
    assert (lesson.title, step.title, step.note, step.plot) == ("Week 3", "Step 1", "A\nB", "Drift")
    comparison, parameters = ComparisonSetup(mode="beside", settings={"dt": 0.25}), step.moment.source.parameters
    assert replace(step.moment, source=None) == Moment(None, 3, "velocity", "fast", comparison)
    assert (parameters.dt, parameters.camera.fov, parameters.bodies) == (0.5, 20, 5)


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (STEP + "title = Orbits", "not valid TOML.*line 4"),
        ("version = 2\nnew = 1\n" + STEP, "version 2. Upgrade"),
        (STEP + 'notes = "x"', "step 1: There is no key 'notes' here. Did you mean 'note'"),
        (STEP + "[[step]]", "step 2: It has no scene"),
        (STEP.replace("[[step]]", "[step]"), "double brackets"),
        (STEP.replace("planets", "planet"), "Did you mean 'nbody_planets'"),
        (STEP.replace('"nbody_planets"', '"mine.py"'), "no preset 'mine.py'"),
        (STEP.replace(" }", ", dt = -1 }"), "step 1: dt = -1 cannot be used"),
        (STEP + "frame = 826", "past the run's last, 825"),
        (STEP + "frame = true", "must be a frame's number"),
        (STEP + "frame = 3\nplay_from = 4", "after frame = 3"),
        (STEP + 'tier = "quick"', "'exact' or 'fast'"),
        (STEP + 'channel = "count"', "no channel 'count'"),
        (STEP + 'plot = "Difference"', "no plot 'Difference'"),
        (STEP + 'fault = "cel"', "Did you mean 'cell'"),
        (STEP + 'comparison = { mode = "beside", settings = { step = 1 } }', "no parameter 'step'"),
        (STEP + '[files."../out.csv"]\ntext = ""', "cannot hold '../out.csv'"),
        (STEP + '[files."mine.PY"]\ntext = ""', "no Python"),
        (STEP + '[files."a.npy"]\nbase64 = "AAA"', "a.npy is damaged"),
        (STEP + "[[step]]\n" * 1000, "may have 1,000"),
        (
            '[[step]]\nscene = { kind = "script", script = "a.py" }\ncomparison.settings.SCRIPT = "b.py"',
            "cannot name another script",
        ),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_is_named_with_its_file_and_step(tmp_path, text, says):
    path = written(tmp_path / "l.toml", text)
    assert is_lesson(path)
    with pytest.raises(InputError, match=says) as refused:
        read_lesson(path)
    assert str(refused.value).startswith(str(path)) and list(tmp_path.iterdir()) == [path]


def test_a_failed_save_leaves_the_old_file_and_a_scene_is_not_replaced(tmp_path, monkeypatch):
    lesson, scene = lesson_of(open_scene("nbody_planets")), written(tmp_path / "scene.toml", 'kind = "nbody"')
    with pytest.raises(InputError, match="is not a lesson"):
        save_lesson(lesson, scene)

    def refuse(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(replacing, "put_in_place", refuse)
    with pytest.raises(InputError, match="No space left"):
        save_lesson(lesson, old := written(tmp_path / "l.toml", STEP))
    assert (old.read_text(), scene.read_text(), len(list(tmp_path.iterdir()))) == (STEP, 'kind = "nbody"', 2)


def test_commands_say_what_a_lesson_is_for(cli, tmp_path):
    path = written(tmp_path / "l.toml", STEP)
    script = written(tmp_path / "s.toml", '[[step]]\nscene = { kind = "script", script = "a.py" }')
    for arguments, says in (
        (["dump", path, "--dir", tmp_path / "out"], "It is a lesson"),
        ([path, "--step", 2], "past the end"),
        (["lesson_integrators", "--set", "dt=1"], "their own settings"),
        (["nbody_planets", "--present"], "for a lesson"),
        ([script, "--screenshot", tmp_path / "s.png"], "needs your consent"),
    ):
        assert (ran := cli(*arguments)).status == 2 and says in ran.err
