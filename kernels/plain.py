"""The obvious Taichi loops, one item to a thread. `bench --plain` times them beside the tuned kernels."""

import taichi as ti

from simloupe.kernels.annotations import Array, Float, Int, Static
from simloupe.kernels.launch import Kernel


@Kernel
def plain_mandelbrot(
    tier: Static, out: Array, columns: Int, rows: Int, limit: Int, x0: Float, y0: Float, across: Float, up: Float
) -> None:
    for row, column in ti.ndrange(rows, columns):
        cx, cy = x0 + tier.mul(ti.cast(column, ti.f32), across), y0 + tier.mul(ti.cast(row, ti.f32), up)
        x, y, count = cx, cy, 0
        while count < limit:
            x, y = (tier.mul(x, x) - tier.mul(y, y)) + cx, tier.mul(x + x, y) + cy
            count += 1
            if tier.dot((x, y), (x, y)) >= 4:
                break
        out[row * columns + column] = count
