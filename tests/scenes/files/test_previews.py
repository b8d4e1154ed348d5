import pytest

from simloupe.kernels.timing import Speed
from simloupe.scenes.files.opening import open_scene

GAMING, LAPTOP = Speed(0.2, 0.2 / 32), Speed(0.04, 0.04 / 16)


@pytest.mark.parametrize(
    ("name", "key", "sizes"),
    [
        ("nbody_collision", "bodies", [1_000_000, 250_000, 65_536]),
        ("nbody_galaxy", "bodies", [32_768] * 3),
        ("wos_motz", "walks_per_frame", [16, 4, 1]),
        ("wos_motz", "width", [640] * 3),
        ("ensemble_jupiter", "width", [1280, 160, 160]),
    ],
)
def test_a_preview_is_smaller_on_a_slower_card(name, key, sizes):
    previews = (open_scene(name).for_preview("cuda", speed) for speed in (Speed(0.9, 0.9), GAMING, LAPTOP))
    assert [getattr(scene.parameters, key) for scene in previews] == sizes


def test_what_the_user_sets_is_not_made_smaller():
    assert open_scene("plummer", {"bodies": 900_000}).for_preview("cuda", LAPTOP).parameters.bodies == 900_000
