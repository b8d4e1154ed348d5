"""Plants a fault in a module's own source, and asks the product's checks about a small scene.

A file of faults lists them and ends in `test_the_fault_is_caught = catching(FAULTS)`. Each planted run has a process of
its own, which imports an edited copy of the module, so no kernel that was compiled earlier can hide the fault.
"""

import contextlib
import importlib.util
import io
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path


@dataclass(frozen=True)
class Fault:
    name: str
    module: str  # under `simloupe`, such as "kernels.nbody.direct"
    old: str  # it must stand in that module exactly once
    new: str
    scene: str | Path  # a preset, which is made small, or a file
    settings: dict = field(default_factory=dict)
    tiers: tuple[str, ...] = ("exact", "fast")
    frames: int = 2
    channel: str | None = None
    says: str = ""  # words that a failure's reason must hold, where one check in particular is to catch it
    backend: str | None = None  # for code that only one back end runs
    twin: tuple[str, str, str] | None = None  # the module, old and new that plant the same fault in an oracle


def catching(faults):
    import pytest

    @pytest.mark.parametrize(
        ("fault", "tier"), [pytest.param(one, tier, id=f"{one.name}, {tier}") for one in faults for tier in one.tiers]
    )
    def test(fault, tier, tmp_path):
        from simloupe.kernels import device

        edits = [(fault.module, fault.old, fault.new), *filter(None, [fault.twin])]
        copies = {f"simloupe.{edit[0]}": str(planted_copy(*edit, tmp_path)) for edit in edits}
        if fault.backend not in (None, device.start().backend):
            pytest.skip(f"only {fault.backend} runs this code")
        arguments = _arguments(fault, tier)
        assert {one["verdict"] for one in _unplanted(arguments)} == {"passed"}, _unplanted(arguments)
        command = [sys.executable, __file__, json.dumps(copies), *arguments]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert ran.returncode == 0, f"the planted run broke before it could be checked:\n{ran.stderr}"
        reasons = [one["reason"] for one in json.loads(ran.stdout) if one["verdict"] == "failed"]
        assert any(fault.says in reason for reason in reasons), f"the fault was not caught: {ran.stdout}"

    return test


def planted_copy(module, old, new, folder):
    source = Path(importlib.util.find_spec(f"simloupe.{module}").origin).read_text()
    found = source.count(old)
    assert found == 1, f"{module} holds {old!r} {found} times, not once: bring the fault up to date"
    (copy := folder / f"planted.{module}.py").write_text(source.replace(old, new))
    return copy


def _arguments(fault, tier):
    from support import SMALL

    settings = SMALL.get(fault.scene, {}) | fault.settings | {"frames": fault.frames}
    channel = ["--channel", fault.channel] if fault.channel else []
    return str(fault.scene), "--math-tier", tier, *channel, *(f"--set={key}={value}" for key, value in settings.items())


def verdicts(arguments):
    """Those of `dump`, and if none of them failed, those of `verify` too."""
    with tempfile.TemporaryDirectory() as folder:
        _command("dump", *arguments, "--dir", folder)
        (metadata,) = Path(folder).glob("*.json")
        found = [one for one in json.loads(metadata.read_text())["verdicts"] if one]
        if all(one["passed"] for one in found):
            found += map(json.loads, _command("verify", folder, "--json").splitlines())
        return found


_unplanted = cache(verdicts)


def _command(*arguments):
    from simloupe.cli import main

    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO())) as printed:
        try:
            main(list(arguments))
        except SystemExit as stopped:
            assert stopped.code in (0, 1), f"{arguments} ended with status {stopped.code}"
    printed.seek(0)
    return printed.read()


@dataclass
class _Substitute:
    """Has one module imported from another file."""

    module: str
    path: str

    def find_spec(self, name, *_):
        return importlib.util.spec_from_file_location(name, self.path) if name == self.module else None


if __name__ == "__main__":
    copies = json.loads(sys.argv[1])
    sys.meta_path[:0] = [_Substitute(*copy) for copy in copies.items()]
    print(json.dumps(verdicts(sys.argv[2:])))
    assert set(copies) <= set(sys.modules), f"the scene never used all of {list(copies)}"
