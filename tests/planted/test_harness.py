"""The harness must not call a fault caught that was never planted, or that broke the run in some other way."""

import pytest

from planted.harness import Fault, catching

SCENE = "stencil5_f32_4096x4096"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("no such text", "", "0 times"),
        ("import taichi as ti", "import taichi as ti  # harmless", "not caught"),
        ("import taichi as ti", "raise SystemExit(1)", "broke before"),
    ],
)
def test_only_a_failed_check_counts(tmp_path, old, new, complaint):
    fault = Fault("none", "kernels.tensors.cells", old, new, SCENE, frames=1)
    with pytest.raises(AssertionError, match=complaint):
        catching([fault])(fault, "exact", tmp_path)
