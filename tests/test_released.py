"""What the release of format 1 (commit 7f7ee67) stored opens, verifies, resumes and is made again byte for byte."""

import json
import shutil
from pathlib import Path

import pytest

from simloupe.scenes.files.opening import open_scene

STORED, SCENES = (Path(__file__).parent / "data" / name for name in ("format-1", "format-1-scenes"))
DUMPS = sorted(path.stem for path in STORED.glob("*.json"))
# The scene files and imports, with the options that their dumps were made with.
SOURCES = {
    "solids.toml": ["--channel", "depth"],
    "walls.toml": [],
    "planets.csv": ["--set", "integrator=yoshida4", "--set", "substeps=5"],
    "place.kfr": ["--size", "24x16", "--channel", "smooth"],
}


def frames_of(folder, name):
    return [path.read_bytes() for path in sorted(folder.glob(f"{name}-f*.f32"))]


@pytest.mark.parametrize("name", DUMPS)
def test_a_released_dump_verifies_resumes_and_is_made_again(cli, tmp_path, name):
    old, new = shutil.copytree(STORED, tmp_path / "old"), tmp_path / "new"
    stored = frames_of(old, name)
    checked = cli("verify", old, "--workload", name)
    assert checked.status == 0 and "2 of 2 frames passed" in checked.out
    # A zoom's frames, and the classic raymarch's, depend on how many there are.
    paced = json.loads((old / f"{name}.json").read_text())["scene"].keys() & {"zoom"} or name.startswith("raymarch_f32")
    again = ["dump", old / f"{name}.json", "--frames", 2 if paced else 3, "--dir"]
    assert cli(*again, new).status == 0
    assert frames_of(new, name)[:2] == stored
    if paced:
        (old / f"{name}-f0001.f32").unlink()
    assert cli(*again, old, "--resume").status == 0
    assert frames_of(old, name) == frames_of(new, name)


@pytest.mark.parametrize("source", SOURCES)
def test_a_released_scene_gives_its_released_bytes(cli, tmp_path, source):
    rules = [f"--set={key}={json.dumps(rule)}" for key, rule in open_scene(SCENES / source).parameters.format_1.items()]
    assert cli("dump", SCENES / source, "--dir", tmp_path, "--frames", 2, *rules, *SOURCES[source]).status == 0
    assert frames_of(tmp_path, Path(source).stem) == frames_of(STORED, Path(source).stem) != []


@pytest.mark.parametrize(
    ("scene", "options", "key", "value"),
    [
        (SCENES / "place.kfr", SOURCES["place.kfr"], "precision", "accurate"),
        (SCENES / "solids.toml", SOURCES["solids.toml"], "centred", "true"),
        (SCENES / "walls.toml", [], "stopping", "bounded"),
        (STORED / "wos_lens.json", [], "stopping", "bounded"),
    ],
)
def test_resuming_refuses_a_newer_rule_that_was_asked_for(cli, tmp_path, scene, options, key, value):
    old = shutil.copytree(STORED, tmp_path / "old")
    again = ["dump", scene, *options, "--frames", 2, "--dir", old, "--resume"]
    refused = cli(*again, "--set", f"{key}={value}")
    assert refused.status == 2 and f"it was made with {key} = " in refused.err
    assert cli(*again).status == 0 and frames_of(old, scene.stem) == frames_of(STORED, scene.stem)


def test_resuming_a_preset_refuses_a_newer_rule_too(cli, tmp_path):
    again = ["dump", "mandelbrot_seahorse", "--size", "24x16", "--frames", 1, "--dir", tmp_path]
    assert cli(*again, "--set", "precision=coarse").status == 0
    assert "precision = coarse, not accurate" in cli(*again, "--resume", "--set", "PRECISION=accurate").err
    assert cli(*again, "--resume").status == 0
