"""The manual's examples really run, and its links lead somewhere."""

import json
import os
import re
import runpy
import shlex
import tomllib
from pathlib import Path

import numpy as np
import pytest
import typer

import simloupe
from simloupe.cli import app
from simloupe.lessons.reading import read_lesson
from simloupe.scenes.files.plugins import GROUP
from support import spawn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


def test_the_readmes_commands_and_example_run(cli, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for command in blocks(PAGES[0], "sh")[1].splitlines():
        assert cli(*shlex.split(command)[1:]).status == 0, command
    assert {"zoom.gif", "cube.png", "out"} <= {path.name for path in tmp_path.iterdir()}
    exec(blocks(PAGES[0], "python")[0], {})
    assert capsys.readouterr().out == "(3, 2048)\n" * 10


# Later options outrank earlier ones, so these make the long examples short.
SHORTER = {
    "probe bush.stl": "--walks 64",
    "--frames 300": "--frames 2 --set bodies=500 --movie-size 64x36",
    "--frames 600": "--frames 2 --size 32x18",
    "--frames 1800": "--frames 2 --size 32x18",
    "--frames 60 --mp4": "--frames 2 --size 64x36",
    "--size 16384x16384": "--size 48x32",
    "--out seahorse.exr": "--size 32x18",
    "bodies=20000": "--set bodies=3000",
    "bench --math-tier": "nbody_f32_4096 --set bodies=300",
    "bench engine.obj": "--size 32x32 --set walks_per_frame=4",
    "simloupe gui": "--screenshot window.png",
    "simloupe play before": "--screenshot window.png",
    "--size 351x248": "--size 35x25",
    "--size 7016x4961": "--size 48x32",
    "--out wallpaper.png": "--size 32x18",
    "dump knob.toml": "--size 16x9 --set resolution=32 --verify off",
    "gui nbody_collision": "--set bodies=2000",
}
# The files that the pages take the reader to have.
AT_HAND = {"solar.csv": "1,0,0,0,0,0,0\n3e-6,1,0,0,0,6.28,0", "engine.obj": "v 0 0\nv 900 0\nv 0 900\nl 1 2 3 1"}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES[1:] if "```" in page.read_text("utf-8")],
    ids=lambda page: page.name,
)
def test_a_pages_examples_run_in_order(cli, tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    for name, content in AT_HAND.items():
        Path(name).write_text(content)
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE):
        if language == "sh":
            printed = "".join(run_line(cli, monkeypatch, line) for line in block.splitlines())
        elif language == "json":
            assert json.loads(block) == json.loads(printed)
        elif language == "console":  # a command, and all that it prints but for the lines that … stands for
            command, expected = block.split("\n", 1)
            printed = cli(*shlex.split(command)[2:]).out
            assert re.fullmatch(re.escape(expected).replace(re.escape("…\n"), r"(?:.*\n)+"), printed), printed
        elif language == "diff":  # one line of a file, as it was and as it is to be
            name, old, new = re.fullmatch(r"--- (.+)\n-(.+)\n\+(.+)\n", block).groups()
            text = Path(name).read_text("utf-8")
            assert old in text
            Path(name).write_text(text.replace(old, new), "utf-8")
        elif language == "csv":
            assert np.isfinite(next(simloupe.frames(saved(block, "example.csv")))).all()
        elif language == "ini":  # part of a package's own pyproject.toml
            assert GROUP in tomllib.loads(block)["project"]["entry-points"]
        elif language == "xml":
            saved(block, re.search(r"`(\w+\.svg)`", page.read_text("utf-8"))[1])
        elif language == "toml" and 'kind = "lesson"' in block:
            assert read_lesson(Path(saved(block, "lesson.toml"))).steps
        elif language == "toml":
            assert np.isfinite(next(simloupe.frames(saved(block, "example.toml"), {"width": 32, "height": 32}))).any()
        elif page.stem in ("language", "meshes"):
            assert next(simloupe.frames("sculpt", {"shape": block, "width": 32, "height": 32})).any()
        elif saved(block, "example.py") == "example.py":  # one with a name is for the page's commands
            runpy.run_path("example.py")  # Taichi reads a kernel's source from its file


def saved(block, name):
    """Under the name in its first line, if it has one."""
    name = named[1] if (named := re.match(r"# (\w+\.\w+)\n", block)) else name
    Path(name).write_text(block, "utf-8")
    return name


def run_line(cli, monkeypatch, line):
    extra = " ".join(options for trigger, options in SHORTER.items() if trigger in line)
    first, *words = map(os.path.expandvars, shlex.split(line, comments=True) + extra.split())
    if "=" in first:
        monkeypatch.setenv(*first.split("=", 1))
        return ""
    status = int(line.endswith("# exits with 1"))
    if words[0] in ("gui", "play"):  # a window needs its own process
        out, errors = (run := spawn(*words)).communicate()
        assert run.returncode == status, errors
        return out
    ran = cli(*words)
    assert ran.status == status, (line, ran.err)
    return ran.out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_option_and_file_that_a_page_names_exists(page):
    commands = typer.main.get_command(app).commands.values()
    options = {
        name for command in commands for option in command.params for name in (*option.opts, *option.secondary_opts)
    }
    quoted = " ".join(re.findall(r"`([^`\n]+)`", page.read_text("utf-8")))
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", quoted)) <= options | {"--help"}
    for name in re.findall(r"(?<![\w./])(?:app|kernels|scenes|assets|tests)/[\w./-]+", quoted):
        assert (ROOT / name).exists(), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.is_file(), target
        if heading:
            titles = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
