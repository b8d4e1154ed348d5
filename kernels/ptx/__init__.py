"""Launching Taichi's PTX through the driver, as CUDA C is launched.

Taichi's own launcher allocates and fills device memory for the arguments of each launch, which takes as long as a short
kernel runs. A kernel that is launched from here can use no field, no `ti.random` and no `print`.
"""
