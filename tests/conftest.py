"""Tests run on CUDA where there is one, and on the CPU otherwise."""

import os
from collections import namedtuple

import pytest

from simloupe.cli import main

os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if os.environ.get("DISPLAY") else "offscreen")

Ran = namedtuple("Ran", "status out err")


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Ran(stopped.value.code, *capsys.readouterr())

    return run
