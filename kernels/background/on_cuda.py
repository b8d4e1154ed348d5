"""Kernels as the PTX that Taichi prints, which the driver loads and launches."""

from pathlib import Path
from typing import Any

from simloupe.kernels import driver, internals
from simloupe.kernels.launch import launcher_of
from simloupe.kernels.ptx.loaded import LoadedKernel
from simloupe.kernels.ptx.printing import printed_by
from simloupe.kernels.tiers import Tier


def export(kernels: list[tuple[Any, Tier, tuple[Any, ...]]]) -> None:
    for number, (kernel, tier, arguments) in enumerate(kernels):
        with tier.applied((launcher := launcher_of(kernel)).simplified):
            print_ptx = internals.ptx_printer(kernel, launcher.stand_ins(arguments))
        Path(f"{number}.ptx").write_text(printed_by(print_ptx), "ascii")


def load(folder: str, kernels: list[tuple[Any, tuple[Any, ...]]]) -> list[LoadedKernel]:
    driver.share_context()
    return [
        LoadedKernel(Path(folder, f"{at}.ptx").read_text("ascii"), kernel) for at, (kernel, _) in enumerate(kernels)
    ]
