"""Tests run on CUDA where there is one, and on the CPU otherwise."""

import os
import tempfile
from collections import namedtuple

import pytest

from simloupe.cli import main

os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if os.environ.get("DISPLAY") else "offscreen")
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
