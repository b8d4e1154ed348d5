"""The manual's examples really run, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import imageio.v3 as imageio
import numpy as np
import pytest

from support import spawn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_the_guide_adds_a_simulation_without_touching_app(tmp_path):
    package, guide = tmp_path / "site" / "simloupe", ROOT / "docs" / "extending.md"
    for folder in ("app", "kernels", "scenes", "assets"):
        shutil.copytree(ROOT / folder, package if folder == "app" else package / folder)
    for block in blocks(guide, "python", "toml"):
        name = block.splitlines()[0].removeprefix("# ")
        assert not name.startswith("app") and not (package / name).exists()
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(block, "utf-8")
    printed, path = "", os.pathsep.join([str(package.parent), *sys.path])
    for command in blocks(guide, "sh")[0].splitlines():
        run = spawn(*shlex.split(command)[1:], cwd=tmp_path, env=os.environ | {"PYTHONPATH": path})
        out, errors = run.communicate()
        assert run.returncode == 0, errors
        printed += out
    assert "30 of 30 frames passed" in printed and (tmp_path / "ripples.png").exists()
    assert np.ptp(imageio.imread(tmp_path / "ripples.gif"), axis=0).mean() > 20


def test_the_readmes_commands_and_example_run(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for command in blocks(PAGES[0], "sh")[1].splitlines():
        assert cli(*shlex.split(command)[1:]).status == 0, command
    assert {"zoom.gif", "cube.png", "out"} <= {path.name for path in tmp_path.iterdir()}
    exec(blocks(PAGES[0], "python")[0], {})
    assert capsys.readouterr().out == "(3, 2048)\n" * 10


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
