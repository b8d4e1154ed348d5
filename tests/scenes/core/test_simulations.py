import numpy as np
import pytest

from simloupe.export.painter import Painter
from simloupe.scenes.viewing.navigation import Gesture
from support import DISK, MANDELBROT, SMALL, WALKS, computed, like_channels, small, whole_verdict

STATEFUL = [DISK, "nbody_galaxy", "wos_disk"]


@pytest.mark.parametrize("name", SMALL)
def test_any_order_of_frames_and_abandoned_work_give_the_same_frame(name):
    scene = small(name)
    channel = scene.channel(None)
    wandering = computed(scene, 6)
    next(wandering.compute(7))
    wandering.seek(2)
    next(wandering.compute(5))
    wandering.seek(4)
    assert wandering.read(channel).tobytes() == computed(scene, 4).read(channel).tobytes()


@pytest.mark.parametrize("name", STATEFUL)
def test_a_restored_run_equals_an_unbroken_one(name):
    scene = small(name)
    restored = scene.runner("exact", scene.parameters.channels)
    restored.restore(3, computed(scene, 3).snapshot())
    restored.seek(6)
    unbroken = computed(scene, 6)
    assert restored.diagnostics() == unbroken.diagnostics()
    assert restored.read(scene.channel(None)).tobytes() == unbroken.read(scene.channel(None)).tobytes()


@pytest.mark.parametrize("name", SMALL)
def test_every_channel_paints_a_picture(name):
    scene = small(name)
    runner = computed(scene, 3)
    for channel in like_channels(scene):
        picture = Painter((97, 61), 2).paint(runner.simulation, channel)
        assert picture.shape == (61, 97, 4) and (picture[..., 3] == 255).all()
        assert len(np.unique(picture.reshape(-1, 4), axis=0)) > 30
        assert not (picture == (255, 0, 255, 255)).all(axis=-1).any()


@pytest.mark.parametrize("name", SMALL)
def test_the_smallest_scene_runs_paints_and_passes(name):
    scene = small(name, **{key: 1 for key in SMALL[name] if key != "dt"})
    runner = computed(scene, 0)
    assert whole_verdict(scene, runner).passed
    assert Painter((1, 1), 1).paint(runner.simulation, scene.parameters.picture_channel).shape == (1, 1, 4)


@pytest.mark.parametrize("tier", ["exact", "fast"])
@pytest.mark.parametrize("bodies", [1, 2, 33])
def test_bodies_need_no_softening(bodies, tier):
    scene = small(DISK, bodies=bodies, softening=0)
    assert whole_verdict(scene, computed(scene, 3, tier)).passed


def test_energy_is_the_float64_sum():
    scene = small("nbody_galaxy")
    runner, mass = computed(scene, 5), scene.parameters.start().mass.astype(float)
    position, velocity = runner.read("position").astype(float), runner.read("velocity")
    distance = np.sqrt(((position[:, :, None] - position[:, None]) ** 2).sum(axis=0) + scene.parameters.softening**2)
    energy = (mass * velocity**2).sum() / 2 - np.triu(np.outer(mass, mass) / distance, 1).sum()
    assert runner.diagnostics()["energy"] == pytest.approx(energy, rel=1e-4)


def test_the_disk_picture_converges_with_honest_errors():
    scene = small("wos_disk", width=64, height=64, walks_per_frame=64)
    y, x = (np.mgrid[63:-1:-1, :64] - 31.5) / 32
    runner = computed(scene, 15)
    error = runner.read("value") - (x**3 - 3 * x * y**2)
    assert np.array_equal(np.isnan(error), x * x + y * y > 1)
    assert np.sqrt(np.nanmean(error**2)) < 0.025
    inner = x * x + y * y < 0.8
    assert np.mean(np.abs(error[inner]) < 1.96 * runner.read("stderr")[inner]) == pytest.approx(0.95, abs=0.02)


def test_mandelbrot_pixels_are_square_and_centred_with_row_0_on_top():
    scene = small("mandelbrot_seahorse", frames=1, re="-0.5", im="0.5", zoom="2", width=6, height=4, iterations=50)

    def count(c):
        z = c
        return next((step for step in range(1, 50) if abs(z := z * z + c) >= 2), 50)

    expected = [[count(complex(-1.75 + column / 2, 1.25 - row / 2)) for column in range(6)] for row in range(4)]
    assert computed(scene, 0).read("count").tolist() == expected


def test_distance_estimates_the_way_to_the_tip():
    scene = small("mandelbrot_seahorse", frames=1, re="-2.001", im="0", zoom="40000", width=1, height=1)
    assert 10 / 4 < computed(scene, 0).read("distance")[0, 0] < 10 * 4


def test_the_classic_mandelbrot_is_painted_with_the_imaginary_axis_up():
    runner = computed(small(MANDELBROT), 0)
    counts = np.ones((203, 203))
    counts[:100] = 64
    runner.write("count", counts)
    picture = Painter((64, 64), 1).paint(runner.simulation, "count")
    assert picture[-1, 0, :3].sum() < 20 < picture[0, 0, :3].sum()


def test_zooming_keeps_the_point_under_the_cursor():
    before = small("mandelbrot_seahorse", width=200, height=100, rotation=30).parameters
    after, index = before.navigated(Gesture(zoom=3, x=0.305, y=-0.205), 2)
    points = [grid.origin + 130 * grid.by_column + 29 * grid.by_row for grid in (before.grid(2), after.grid(index))]
    assert abs(points[0] - points[1]) < after.grid(index).pixel / 10
    assert after.zoom_at(index) == pytest.approx(3 * before.zoom_at(2), rel=1e-5)


@pytest.mark.parametrize("name", [MANDELBROT, WALKS, DISK, "mandelbrot_seahorse"])
def test_a_cell_is_found_at_its_own_place(name):
    scene = small(name)
    scene = scene.with_parameters(scene.parameters.navigated(Gesture(0.05, 0.02, 1.2), 0)[0])
    projection = computed(scene, 0).simulation.projection(scene.channel(None), 1.5)
    (x,), (y,) = projection.places(np.array([217]))
    assert projection.cell_at(x, y) == 217
