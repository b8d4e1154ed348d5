"""The tree against float64 direct sums, on ordinary and awkward systems."""

from dataclasses import replace

import numpy as np
import pytest

from simloupe.kernels.nbody import octree
from simloupe.kernels.pacing import Slicer
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.registry import from_recipe
from simloupe.scenes.nbody.oracle.forces import accelerations
from simloupe.verify.verdict import judge
from support import computed, whole_verdict

COUNT = 700


def plummer(**settings):
    return open_scene("plummer", {"bodies": 2000, "solver": "tree"} | settings)


def law(verdict, name):
    return next(one for one in verdict.laws if one.name == name)


def awkward(name):
    random = np.random.default_rng(1)
    position, mass = random.normal(size=(3, COUNT)), np.full(COUNT, 1 / COUNT)
    if name == "coincident":
        position = position[:, random.integers(0, 4, COUNT)]
    if name == "one point":
        position[:] = 0.3
    if name == "line":
        position = np.outer([1, 1, 1], np.linspace(0, 1, COUNT))
    if name == "outlier":
        position[:, 0] = 1e9
    if name == "tracers":
        mass[5:], mass[:5] = 0, random.random(5)
    if name == "massless":
        mass[:] = 0
    if name == "nested":  # each shell is half the size of the last, which makes far more nodes than usual
        position = position * 0.5 ** (np.arange(COUNT) % 14)
    keep = {"one": 1, "two": 2}.get(name, COUNT)
    return np.vstack([mass, position, 0 * position]).T[:keep]


def scene_of(table, folder, **settings):
    np.save(folder / "bodies.npy", table)
    return open_scene(folder / "bodies.npy", {"solver": "tree", "dt": 1e-7, "substeps": 1} | settings)


@pytest.mark.parametrize("tier", ["exact", "fast"])
def test_the_default_error_is_within_2e_3_and_is_what_the_law_reports(tier):
    scene = plummer()
    runner, start = computed(scene, 0, tier), scene.parameters.start()
    true, _ = accelerations(start.position, start.mass, 1e-4, np.arange(2000))
    error = np.linalg.norm(runner.read("acceleration") - true) / np.linalg.norm(true)
    assert 1e-5 < error < 2e-3
    assert law(whole_verdict(scene, runner), "tree force error").value == pytest.approx(error, rel=1e-3)


def test_the_error_moves_with_theta_and_ends_at_rounding():
    verdicts = [
        whole_verdict(scene, computed(scene, 1)) for scene in (plummer(theta=one) for one in (0, 0.4, 0.8, 1.5))
    ]
    errors = [law(verdict, "tree force error").value for verdict in verdicts]
    assert all(verdict.passed for verdict in verdicts)
    assert errors[0] < 3e-6 and errors[1] < errors[2] / 8 < errors[3] / 32


def test_the_trees_energy_is_the_direct_one():
    tree, direct = (computed(plummer(solver=solver), 0).diagnostics()["energy"] for solver in ("tree", "direct"))
    assert tree == pytest.approx(direct, rel=3e-4)


@pytest.mark.parametrize("softening", [0, 0.02])
@pytest.mark.parametrize(
    "name", ["coincident", "one point", "line", "outlier", "tracers", "massless", "nested", "one", "two"]
)
def test_awkward_systems_pass(tmp_path, name, softening):
    scene = scene_of(awkward(name), tmp_path, softening=softening)
    verdict = whole_verdict(scene, computed(scene, 2))
    assert verdict.passed, verdict.reason


def test_an_outlier_does_not_spoil_the_tree(tmp_path):
    def work(table):
        runner = computed(scene_of(table, tmp_path), 0)
        tree = runner.simulation._forces._tree._octree
        reach = tree.nodes.read()[octree.REACH :: octree.NUMBERS][: tree.levels[-1][1]]
        return np.median(reach[reach > 0])

    assert work(awkward("outlier")) == pytest.approx(work(awkward("plain")), rel=0.5)


def test_a_float64_tree_holds_si_units(tmp_path):
    scene = scene_of(awkward("plain") * [2e33, *[3e16] * 3, 1, 1, 1], tmp_path, G=6.674e-11, dt=1e9)
    assert scene.parameters.precision == "f64"
    verdict = whole_verdict(scene, computed(scene, 2))
    assert verdict.passed and 0 < law(verdict, "tree force error").value < 3e-3


def test_slices_change_no_byte(monkeypatch):
    usual = computed(plummer(), 2).read("acceleration")
    monkeypatch.setattr(Slicer, "size", lambda *_: 5)
    assert computed(plummer(), 2).read("acceleration").tobytes() == usual.tobytes()


def test_a_tree_with_its_quadrupoles_negated_fails(monkeypatch):
    build = octree.Octree.build

    def spoiled(tree):
        build(tree)
        nodes = tree.nodes.read().reshape(-1, octree.NUMBERS)
        nodes[:, octree.SPREAD : octree.TRACE + 1] *= -1
        tree.nodes.write(nodes)

    monkeypatch.setattr(octree.Octree, "build", spoiled)
    scene = plummer(bodies=5000)
    assert not law(whole_verdict(scene, computed(scene, 0)), "tree force error").holds


@pytest.mark.parametrize("setting", [{"G": 1.02}, {"softening": 0.03}, {"theta": 1.5}])
def test_a_tree_under_other_physics_fails(setting):
    assert not whole_verdict(plummer(), computed(plummer(**setting), 1)).passed


def test_one_bodys_wrong_force_is_named():
    runner = computed(plummer(), 1)
    forces = runner.read("acceleration")
    forces[1, 77] += 0.5
    verdict = whole_verdict(plummer(), runner, acceleration=forces)
    assert (verdict.wrong, verdict.worst.place) == (1, "body 77, y")


def test_a_trees_allowance_is_not_given_to_direct_sums():
    evidence = computed(plummer(), 1).evidence(np.arange(6000))
    assert not judge(plummer().oracle(), replace(evidence, context=evidence.context | {"by_tree": False})).passed


def test_auto_chooses_alike_on_every_back_end_in_the_exact_tier():
    for bodies, wanted in ((1, False), (8192, False), (8193, True), (10_000_000, True)):
        scene = plummer(solver="auto", bodies=bodies).parameters
        assert scene.uses_tree("exact", "cpu") == scene.uses_tree("exact", "cuda") == wanted


@pytest.mark.parametrize("classic", [False, True])
def test_a_recipe_with_no_solver_stays_direct_and_float32(classic):
    scene = from_recipe("old", {"kind": "nbody", "classic": classic, "bodies": 1 << 20}).parameters
    assert (scene.uses_tree("exact", "cpu"), scene.uses_tree("fast", "cuda"), scene.precision) == (False, False, "f32")
