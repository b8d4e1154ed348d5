"""A coarse epsilon gives a wrong answer that is computed as written."""

import pytest

from simloupe.scenes.files.opening import open_scene
from support import computed, whole_verdict

SIZE = {"width": 14, "height": 14, "frames": 4, "walks_per_frame": 64}
CUBIC = "x**3 - 3*x*y**2"
DISKS = {"wos_disk": {}, "wos_disk_editable": {"dirichlet": CUBIC, "solution": CUBIC, "mean_value_cache": False}}


@pytest.mark.parametrize(("epsilon", "accurate"), [(0.1, False), (1e-3, True)])
@pytest.mark.parametrize("name", DISKS)
def test_a_visible_bias_is_inaccurate(name, epsilon, accurate):
    scene = open_scene(name, SIZE | DISKS[name] | {"epsilon": epsilon})
    verdict = whole_verdict(scene, computed(scene, 3))
    assert (verdict.as_written, verdict.accurate) == (True, accurate)
    assert accurate or ("noise cannot explain" in verdict.reason and "lower epsilon" in verdict.remedy)
