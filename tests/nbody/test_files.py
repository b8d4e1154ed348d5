"""Importing and saving bodies."""

import io
import struct

import h5py
import numpy as np
import pytest

from simloupe.scenes.errors import InputError, MissingSettingError
from simloupe.scenes.files.opening import open_scene
from simloupe.scenes.files.saving import save_state
from support import computed, small, whole_verdict

TABLE = np.array([[2, 0.5, -1.25, 3, 0.1, 0, -0.2], [0.001, 4, 5, -6.5, 1, 0.25, 0], [0, -7, 8, 9, 0, -0.5, 1.5]])


def text(delimiter=" ", order=range(7), before="", after=""):
    return "".join(before + delimiter.join(f"{row[at]:g}" for at in order) + after + "\n" for row in TABLE)


def opened(folder, content, name="bodies.txt", **settings):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return open_scene(folder / name, {"precision": "f64"} | settings)


def table_of(scene):
    start = scene.parameters.start()
    return np.vstack([start.mass, start.position, start.velocity]).T


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def tipsy(order, padding=4):
    records = [np.r_[row, np.full(floats - 7, 0.125)] for row, floats in zip(TABLE, (12, 9, 11), strict=True)]
    return (
        struct.pack(f"{order}d5i{padding}x", 0, 3, 3, 1, 1, 1) + np.concatenate(records).astype(f"{order}f4").tobytes()
    )


def gadget(**replaced):
    datasets = {
        "PartType0/Coordinates": TABLE[:1, 1:4],
        "PartType0/Velocities": TABLE[:1, 4:],
        "PartType4/Coordinates": TABLE[1:, 1:4],
        "PartType4/Velocities": TABLE[1:, 4:],
        "PartType4/Masses": TABLE[1:, 0],
    } | replaced
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        file.create_group("Header").attrs.update(MassTable=[2, 0, 0, 0, 0, 0], Time=[0.5], NumFilesPerSnapshot=[1])
        file.update({name: values for name, values in datasets.items() if values is not None})
    return buffer.getvalue()


FORMS = {
    "spaces": text(),
    "lined up": text("    ", before="  ") + "\n\n",
    "tabs": text("\t"),
    "tabs that line up": text("\t").replace("2\t0.5", "2\t\t0.5"),
    "commas and spaces": text(", "),
    "a spreadsheet's": "\ufeff" + ("My run,,,,,,\n,,,,,,\n" + text(",", after=",") + ",,,,,,\n").replace("\n", "\r\n"),
    "decimal commas": "m;x;y;z;vx;vy;vz\n" + text(";").replace(".", ","),
    "decimal commas between spaces": text().replace(".", ","),
    "decimal commas and an exponent": text(";").replace(".", ",").replace("0,001", "1.0e-3"),
    "quoted": text('","', before='"', after='"'),
    "a count and a time": "3 0.0\n" + text(),
    "a title and a count": "Run 12 of 2024\n3\n" + text(),
    "comments": "# mass, position, velocity\n% more\n" + text(after="  # a body").replace("\n", "\n// between\n", 1),
    "ids": text(before="-1 "),
    "a header in any order": "VZ,Vy,vX,Z,Y,X,Mass\n" + text(",", range(6, -1, -1)),
    "a header in a comment": "# G = 1\n# name,x,y,z,vx,vy,vz,mass\n" + text(",", [*range(1, 7), 0], before="A b,"),
    "a header with units": "# columns: x [AU] y [AU] z [AU] v_x v_y v_z M (sun)\n" + text(" ", [*range(1, 7), 0]),
    "suffixed titles": ",mass_kg,pos_x,pos_y,pos_z,vx_kms,vy_kms,vz_kms,x_err\n" + text(",", before="0,", after=",9"),
    "fortran": text().replace("0.001", "1.0D-03").replace("-7", "−7"),
    "an array": npy(TABLE),
    "an array with ids": npy(np.column_stack([[7, 8, 9], TABLE])),
    "records": npy(
        np.array([(one[4:], one[0], one[1:4]) for one in TABLE], [("vel", "3f8"), ("M", "f8"), ("pos", "3f8")])
    ),
    "gadget": gadget(),
    "tipsy": tipsy(">"),
    "native tipsy": tipsy("<", 0),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_bodies(tmp_path, form):
    scene = opened(tmp_path, FORMS[form], "input3")
    assert table_of(scene) == pytest.approx(TABLE, rel=1e-7 if "tipsy" in form else 0)
    assert (scene.parameters.G, scene.parameters.solver) == (1, "auto")


def test_two_dimensions_and_missing_quantities(tmp_path):
    assert (
        table_of(opened(tmp_path, "m x y vx vy\n" + text(order=(0, 1, 2, 4, 5)))).tolist()
        == (TABLE * [1, 1, 1, 0, 1, 1, 0]).tolist()
    )
    scene = opened(tmp_path, "x,y\n1,2\n3,4\n", "points.csv")
    assert table_of(scene).tolist() == [[0.5, 1, 2, 0, 0, 0, 0], [0.5, 3, 4, 0, 0, 0, 0]]
    assert "no masses" in scene.notes[0] and "at rest" in scene.notes[1]


def test_columns_name_and_skip(tmp_path):
    content = "# mass radius velocity position\n" + text(order=(0, 3, 4, 5, 6, 1, 2, 3)).replace("-1.25", "-1.25,")
    for columns in ("m skip vx vy vz x y z", "M, _, VX, VY, VZ, X, Y, Z", "m radius vx vy vz x y z"):
        assert table_of(opened(tmp_path, content, columns=columns)).tolist() == TABLE.tolist()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text(after=" 1"), "whole numbers"),
        (text(order=range(6)), "There are 6"),
        (text(order=range(5)), "There are 5"),
        ("# position velocity mass\n" + text(), "Line 1 seems to describe"),
        ("a,b,c,d,e,f,g\n" + text(","), "Line 1 seems to describe"),
        ("weight x y z vx vy vz\n" + text(), "no m, and 'weight' is not known"),
        ("m x y z vx vy x\n" + text(), "x twice"),
        ("m x y z vx vy\n" + text(), "names 6 columns, but the rows have 7"),
        (npy(TABLE[:, :6]), "There are 6"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_what_is_ambiguous_asks_for_columns(tmp_path, content, cause):
    with pytest.raises(MissingSettingError, match=f"{cause}.*--set columns=") as raised:
        opened(tmp_path, content)
    assert raised.value.key == "columns"


BAD = {
    "Line 3 has 6 values": "# a comment\n" + text().replace(" 0.25", ""),
    "Line 2, column 3: 'five'": text().replace(" 5 ", " five "),
    "Line 2 has y = nan": text().replace(" 5 ", " nan "),
    "Line 2 has m = -2.*negative": "m x y z vx vy vz\n-" + text(),
    "the usual column for masses holds -2": "-" + text(),
    "Line 1 .* is not their count: 3 follow": "4\n" + text(),
    "'1,047' could be read in two ways": "1,047;0;0;0;0;0;0\n1;1;0;0;0;1;0\n",
    r"Line 5 \(Total\)": "name m x y z vx vy vz\n" + text(before="A ") + "Total 2 0 0 0 0 0 0\n",
    r"Line 4 \(Sum\)": "name,m,a,e\nSun,1,0,0\nb,0.1,1,0.1\nSum,1.1,1,0.1\n",
    "no rows of numbers": "Dear reader,\nthese are 2 or 3 words.\n",
    "It has no rows": "",
    "not UTF-8": b"\x89\r\n\x1a\n" + bytes(range(256)),
    "row for each body": npy(np.zeros((7, 100))),
    "Row 2 has vz = inf": npy(np.where(TABLE == 1.5, np.inf, TABLE)),
    "not a whole .npy array": npy(TABLE)[:-8],
    "real numbers": npy(TABLE * 1j),
    "cut short": tipsy(">")[:-8],
    "more than the 10,485,760": struct.pack(">d5i4x", 0, 1 << 30, 3, 0, 1 << 30, 0),
    "PartType4 has no Masses": gadget(**{"PartType4/Masses": None}),
    "PartType4 needs": gadget(**{"PartType4/Velocities": TABLE}),
    "Only GADGET's layout": gadget(**{"PartType0/Coordinates": None, "PartType4/Coordinates": None}),
    "damaged": gadget()[:2000],
    "old binary format": struct.pack("<i", 256) + bytes(300),
}


@pytest.mark.parametrize("message", BAD)
def test_a_bad_file_is_named_with_its_fault(tmp_path, message):
    with pytest.raises(InputError, match=f"bodies.txt: .*{message}"):
        opened(tmp_path, BAD[message])


def test_a_file_decides_the_count_and_suggests_the_rest(tmp_path):
    with pytest.raises(InputError, match="the file holds 3"):
        opened(tmp_path, text(), bodies=2)
    assert opened(tmp_path, tipsy(">")).parameters.softening == 0.125
    year = "1 0 0 0 0 0 0\n3e-6 1 0 0 0 6.283 0\n3e-7 1.5 0 0 0 5.13 0\n"
    assert "fly apart" in opened(tmp_path, year).notes[-2]
    scene = opened(tmp_path, year, G=39.478)
    runner = computed(scene, 60)
    assert whole_verdict(scene, runner).passed and runner.simulation.time > 0.2
    assert runner.diagnostics()["energy_drift"] < 1e-6


def test_a_scene_file_can_name_a_table(tmp_path):
    (tmp_path / "bodies.dat").write_text(text(order=range(6, -1, -1)))
    scene = opened(tmp_path, 'kind = "nbody"\nfile = "bodies.dat"\ncolumns = "vz vy vx z y x m"\nG = 2.5\n', "run.toml")
    assert table_of(scene).tolist() == TABLE.tolist() and scene.parameters.G == 2.5


@pytest.mark.parametrize("suffix", [".csv", ".hdf5"])
@pytest.mark.parametrize("name", ["nbody_planets", "nbody_collision"])
def test_a_saved_state_goes_on_to_the_same_bytes(tmp_path, name, suffix):
    scene, path = small(name), tmp_path / f"state{suffix}"
    save_state(scene, computed(scene, 2), path)
    settings = scene.parameters.model_dump(include={"softening", "dt", "substeps", "precision", "integrator"})
    again = open_scene(path, settings if suffix == ".csv" else {})
    assert computed(again, 3).simulation.motion()[0].tobytes() == computed(scene, 5).simulation.motion()[0].tobytes()


def test_a_dump_of_a_table_stands_without_it(cli, tmp_path):
    (path := tmp_path / "mine").write_text(text(order=range(6, -1, -1)))
    options = ("--set", "columns=vz vy vx z y x m", "--save-state", tmp_path / "end.csv")
    assert cli("dump", path, "--dir", tmp_path / "out", "--frames", 3, *options).status == 0
    path.unlink()
    assert cli("verify", tmp_path / "out").status == 0
    first, last = (np.fromfile(tmp_path / "out" / f"mine-f000{index}.f32", "<f4").reshape(3, 3) for index in (0, 2))
    assert first.tolist() == TABLE[:, 1:4].T.tolist()
    assert np.array_equal(np.loadtxt(tmp_path / "end.csv", np.float32, delimiter=",", skiprows=1)[:, 1:4].T, last)
