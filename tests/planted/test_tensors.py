from planted.harness import Fault, catching

ROWS, CELLS = "kernels.tensors.rows", "kernels.tensors.cells"
EXACT, FAST = {"tiers": ("exact",), "frames": 1}, {"tiers": ("fast",), "frames": 1}
FAULTS = [
    Fault(
        "a last column left out",
        ROWS,
        "column < row.columns,",
        "column < row.columns - 1,",
        "softmax_f32_4096x4096",
        **FAST,
    ),
    Fault("a larger epsilon", ROWS, "_EPSILON = 1e-5", "_EPSILON = 1e-3", "rmsnorm_f32_4096x4096", **EXACT),
    Fault("gamma for beta", ROWS, "gamma + row.columns)", "gamma)", "layernorm_f32_4096x4096", **FAST),
    Fault(
        "a clamped edge", CELLS, "left = ti.select(before,", "left = ti.select(1,", "stencil5_f32_4096x4096", **EXACT
    ),
    Fault("a turn the other way", CELLS, "- column * warp.sa", "+ column * warp.sa", "warp2d_f32_2048x2048", **FAST),
    Fault("a wrong coefficient", CELLS, "17325", "17235", "ewchain_f32_16m", **FAST),
]
test_the_fault_is_caught = catching(FAULTS)
