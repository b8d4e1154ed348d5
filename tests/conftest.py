"""Tests run on CUDA where there is one, and on the CPU otherwise."""

import os
import shutil
import tempfile
from collections import namedtuple

import pytest

from simloupe.cli import main

# pytest-xvfb gives each worker a display. On a shared one, they would take the focus and the clipboard from each other.
os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if os.environ.get("DISPLAY") and shutil.which("Xvfb") else "offscreen")
_HOME = tempfile.TemporaryDirectory()
os.environ["XDG_CONFIG_HOME"] = _HOME.name  # the window must not use or change real preferences

Ran = namedtuple("Ran", "status out err")


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Ran(stopped.value.code, *capsys.readouterr())

    return run
