"""The pictures of written shapes."""

import numpy as np
import pytest

from simloupe.export.painter import Painter
from simloupe.kernels import timing
from simloupe.scenes.files.opening import open_scene
from support import computed

SIDE = 64
# A unit is 8 pixels on the floor, x runs right and z runs down.
FROM_ABOVE = {"camera.position": (0, 100, 0), "camera.fov": 4.581, "far": 400, "look.fog": 0, "look.reflections": False}
BALL_OVER_FLOOR = "sphere(1).move(0, 2, 0) | plane().colour(1, 1, 1).material(gloss=0)"


def scene_of(shape, **settings):
    look = {f"look.{key}": settings.pop(key) for key in list(settings) if key not in ("sun", "steps", "bounds")}
    return open_scene("sculpt", {"shape": shape, "width": SIDE, "height": SIDE} | FROM_ABOVE | look | settings)


def painted(runner):
    return Painter((SIDE, SIDE), 1).paint(runner.simulation, "shade")[..., :3].astype(int)


def picture(shape, **settings):
    return painted(computed(scene_of(shape, **settings), 0, "fast"))


def at(image, x, z):
    return image[int(SIDE / 2 + 8 * z), int(SIDE / 2 + 8 * x)]


def test_a_shadow_falls_away_from_the_sun_and_softness_widens_its_edge():
    def darkening(softness):
        settings = {"sun": (-1, 0.8, 0), "occlusion": 0, "softness": softness}
        return (picture(BALL_OVER_FLOOR, **settings, shadows=False) - picture(BALL_OVER_FLOOR, **settings))[..., 0]

    hard, soft = darkening(0.005), darkening(0.3)
    z, x = (np.mgrid[:SIDE, :SIDE] + 0.5 - SIDE / 2) / 8
    miss = np.hypot(z, (x - 2.5) * 0.8 / np.hypot(1, 0.8))  # how far a ray to the sun passes from the ball's centre
    floor = np.hypot(x, z) > 1.1
    assert (hard[floor & (miss < 0.97)] > 40).all() and not hard[floor & (miss > 1.05)].any()
    assert (soft[floor & (miss > 1.1) & (miss < 1.3)] > 0).all()


def test_occlusion_darkens_the_floor_only_near_a_wall():
    shape = "box(2, 2, 9) | plane().material(gloss=0)"
    darkening = (picture(shape, shadows=False, occlusion=0) - picture(shape, shadows=False, occlusion=1)).sum(axis=-1)
    assert at(darkening, 1.1, 0) > at(darkening, 1.5, 0) > at(darkening, 2.5, 0) == 0


def test_a_mirror_shows_the_scene_only_with_reflections_on():
    shape = "box(3, 0.1, 3).rotate(z=-45).colour(1, 1, 1).material(metal=1) | sphere(1).move(3).colour(0, 1, 0)"
    shape += ".material(glow=1)"
    red, green, _ = at(picture(shape, reflections=True), 0, 0)
    assert green > red + 60
    red, green, _ = at(picture(shape), 0, 0)
    assert green < red + 30


def test_colours_follow_their_parts_blend_and_vary_in_space():
    left, right = "sphere(1.5).move(-1.5).colour(1, 0, 0)", "sphere(1.5).move(1.5).colour('#0000ff')"
    blended = picture(f"union({left}, {right}, smooth=1).material(gloss=0)", sun=(0, 1, 0))
    assert [tuple(at(blended, x, 0) > 50) for x in (-2, 0, 2)] == [(1, 0, 0), (1, 0, 1), (0, 0, 1)]
    striped = picture(f"({left} | {right}).colour(z > 0, z < 0, 0).material(gloss=0).rotate(y=180)", sun=(0, 1, 0))
    assert [at(striped, 1.5, z).argmax() for z in (-0.5, 0.5)] == [0, 1]


def test_fog_hides_what_is_far():
    assert np.abs(picture(BALL_OVER_FLOOR, fog=1) - picture("sphere(0).move(50)")).max() <= 1


def test_bounds_do_not_change_the_picture():
    shape = "sphere(1).move(-2, 1, 0) | box(1, 1, 1).move(1, 0.5, 0).colour(1, 0, 0) | plane()"
    assert np.abs(picture(shape) - picture(shape, bounds=False)).mean() < 0.3


def test_views_show_normals_and_rays_that_ran_out_of_steps():
    assert at(picture(BALL_OVER_FLOOR, show="normals"), 3, 3) == pytest.approx((128, 255, 128), abs=1)
    runner = computed(scene_of("torus(2, 0.5).twist(200)", show="steps", steps=5), 0, "fast")
    assert (painted(runner) == (32, 255, 64)).all(axis=-1).sum() == runner.diagnostics()["exhausted_rays"] > 0


def test_refining_smooths_edges_survives_interruption_and_changes_no_channel():
    scene = scene_of("box(4, 1, 4).rotate(y=20).colour(1, 1, 1)", sky="night")
    whole, broken = (computed(scene, 0, "fast") for _ in range(2))
    rough, depth = painted(whole), whole.read("depth")
    painted(broken)
    while whole.simulation.can_refine():
        list(whole.simulation.refine())
    while broken.simulation.can_refine():
        next(broken.simulation.refine(), None)

    def between(image):
        return ((image[..., 2] > image[..., 2].min() + 25) & (image[..., 2] < image[..., 2].max() - 25)).sum()

    assert between(painted(whole)) > between(rough) + 50
    assert np.array_equal(painted(whole), painted(broken)) and np.array_equal(whole.read("depth"), depth)


def test_a_new_look_repaints_and_a_new_shape_compiles_nothing():
    runner = computed(scene_of(BALL_OVER_FLOOR), 0, "fast")
    painted(runner)
    for scene in (scene_of(BALL_OVER_FLOOR, sky="dusk"), scene_of("menger(3).twist(20) - torus(1, 0.5)")):
        with timing.recording() as spent:
            assert runner.adopt(scene.parameters)
            runner.seek(0)
            assert np.array_equal(painted(runner), painted(computed(scene, 0, "fast")))
        assert timing.COMPILE not in spent.totals()


def test_a_spoiled_shade_shows_in_the_picture():
    runner = computed(scene_of(BALL_OVER_FLOOR), 0, "fast")
    shade = runner.read("shade")
    shade[3, 3:5] = np.nan, 0
    runner.write("shade", shade)
    assert painted(runner)[3, 3:5].tolist() == [[255, 0, 255], [0, 0, 0]]


@pytest.mark.parametrize(
    "cut",
    [
        "cylinder(3, 2) - cylinder(2, {})",
        "(box(6, 2, 6) - box(3, {}, 3)).rotate(10, 20, 5).scale(0.9)",
        "(box(6, 2, 6) | box(1, 4, 6).move(-2.5)) - cylinder(1.5, {})",
    ],
)
def test_a_cut_that_is_flush_with_a_face_is_lit_like_any_other(cut):
    view = {"camera.position": (2, 12, 8), "camera.fov": 30, "far": 40, "sun": (-0.3, 1, 0.3)}
    scenes = (scene_of(f"({cut.format(length)}) | plane(-3)").with_settings(view) for length in (2, 6))
    flush, through = (computed(scene, 0, "fast") for scene in scenes)
    assert np.abs(flush.read("depth") - through.read("depth")).max() < 0.01
    assert (np.abs(painted(flush) - painted(through)).max(axis=-1) > 20).mean() < 0.005
