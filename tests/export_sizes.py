"""Measures what movies and stills take for each pixel, which the export dialog's estimates go by."""

import tempfile
from pathlib import Path

from simloupe.export.job import Job, Pictures
from simloupe.export.run import export
from simloupe.scenes.files.opening import open_scene

SIZE, FRAMES = (640, 360), range(20, 50)
SCENES = {
    "nbody_figure_eight": {},
    "nbody_f32_4096": {},
    "wos_disk": {"width": 384, "height": 384, "walks_per_frame": 1},
    "raymarch_carousel": {},
    "mandelbrot_seahorse": {"start_zoom": "2000", "iterations": 1000},
}

if __name__ == "__main__":
    for name, settings in SCENES.items():
        scene = open_scene(name, settings)
        with tempfile.TemporaryDirectory() as folder:
            paths = {kind: Path(folder, kind) for kind in ("mp4", "gif", "png")}
            pictures = Pictures(**paths, size=SIZE, frames=FRAMES)
            list(export(Job(scene, None, scene.channel(None), pictures, "fast", verify="off"), lambda: False))
            for kind, path in paths.items():
                size = sum(one.stat().st_size for one in (path.iterdir() if path.is_dir() else [path]))
                print(f"{name} {kind}: {size / (SIZE[0] * SIZE[1] * len(FRAMES)):.2g} bytes for a pixel", flush=True)
