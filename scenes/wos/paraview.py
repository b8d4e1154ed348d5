"""A frame as VTK image data, which ParaView opens: each channel at the pixels' centres, in the user's coordinates."""

import base64
from pathlib import Path
from typing import Any

import numpy as np

from simloupe.scenes.core.runner import Runner
from simloupe.scenes.oracle import Numbers

_HIDDEN = 2  # VTK's mark for a point that is not to be drawn
_TYPES = {"float32": "Float32", "uint8": "UInt8"}


def _array(name: str, values: Numbers) -> str:
    data = values.astype(values.dtype.newbyteorder("<")).tobytes()
    text = base64.b64encode(len(data).to_bytes(8, "little") + data).decode()
    return f'<DataArray type="{_TYPES[values.dtype.name]}" Name="{name}" format="binary">{text}</DataArray>\n'


def write(path: Path, runner: "Runner[Any]") -> None:
    problem = runner.simulation.parameters
    outline = problem.boundary.outline
    frames = runner.simulation.values.read().reshape(-1, problem.height, problem.width)
    first, right, last = problem.points_of(np.array([0, problem.width - 1, problem.cells - problem.width])).T
    counts = np.ones(3, int)
    counts[: len(first)] += (right != first) * (problem.width - 1) + (last != first) * (problem.height - 1)
    frames = frames[:, ::-1] if (last < first).any() else frames
    origin = [*outline.placed(np.minimum(first, last)).tolist(), 0.0][:3]
    extent, spacing = " ".join(f"0 {count - 1}" for count in counts), f"{problem.pixel * outline.unit!r} " * 3
    with path.open("w", encoding="ascii") as file:
        file.write(
            '<?xml version="1.0"?>\n'
            '<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">\n'
            f'<ImageData WholeExtent="{extent}" Origin="{" ".join(map(repr, origin))}" Spacing="{spacing.strip()}">\n'
            f'<Piece Extent="{extent}">\n<PointData Scalars="value">\n'
        )
        file.writelines(map(_array, problem.channels, frames))
        file.write(_array("vtkGhostType", np.where(np.isnan(frames[0]), _HIDDEN, 0).astype(np.uint8)))
        file.write("</PointData>\n</Piece>\n</ImageData>\n</VTKFile>\n")
