"""Files that no simulation opens, and what to do with each instead."""

from pathlib import Path

from simloupe.scenes.errors import InputError

_UNPACK = "Unpack it, and open the file that is inside."
_AS_CSV = "If it lists bodies, save it as CSV."
_BY_SUFFIX = {
    (".xlsx", ".xls", ".ods", ".numbers"): ("a spreadsheet", _AS_CSV),
    (".vot", ".votable"): ("a VOTable", _AS_CSV),
    (".npz",): ("an archive of NumPy arrays", "Save the one that you want with numpy.save."),
    (".kfp", ".map"): ("a palette", "Give it to a fractal as --set look.palette=FILE."),
    (".xpf", ".xaf"): ("a XaoS file", "Give its place as --set re=… --set im=… --set zoom=… on mandelbrot_seahorse."),
    (".upr", ".par", ".frm", ".kfb"): ("another fractal program's file", "Save the location as a .kfr."),
    (".dwg", ".eps", ".ai"): ("a drawing", "Export it as SVG or DXF."),
    (".glb", ".gltf", ".fbx", ".step", ".stp", ".blend"): ("a 3D model", "Export it as STL, OBJ or PLY."),
}
_BY_START = {
    (b"PK\3\4", b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"7z\xbc\xaf", b"Rar!\x1a", b"\x28\xb5\x2f\xfd"): (
        "an archive",
        _UNPACK,
    ),
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"II*\0", b"MM\0*"): ("a picture", "Open the scene that it was made from."),
    (b"%PDF",): ("a PDF", "If it is a drawing, export it as SVG."),
    (b"SIMPLE  =",): ("a FITS file", _AS_CSV),
    (b"PAR1",): ("a Parquet file", _AS_CSV),
    (b"REBOUND Binary",): ("a REBOUND archive", "Load it there, and save what its status() prints."),
    (b"\0\1\0\0", b"\0\0\1\0", b"\x08\0\0\0HEAD", b"\0\0\0\x08HEAD"): (
        "perhaps GADGET's old binary format",
        "Write the snapshot as HDF5 (SnapFormat 3).",
    ),
}
_TAR_MARK = slice(257, 262)


class UnknownFileError(InputError):
    """The reader of last resort has found that a file is not its own. Its message is for those who said that it was."""


def by_suffix(path: Path) -> str:
    """What a file is and what to do with it, or "" if its name does not tell."""
    return _told(next((one for ends, one in _BY_SUFFIX.items() if path.suffix.lower() in ends), None))


def by_start(start: bytes) -> str:
    """Likewise, from its first 512 bytes."""
    tar = ("an archive", _UNPACK) if start[_TAR_MARK] == b"ustar" else None
    return _told(next((one for marks, one in _BY_START.items() if start.startswith(marks)), tar))


def _told(known: tuple[str, str] | None) -> str:
    return "It is {}, which Simloupe does not open. {}".format(*known) if known else ""
