"""Arrays of vectors with a row for each axis. Sums are in the order of the axes, so their bits never vary."""

import operator
from functools import reduce

import numpy as np

from simloupe.scenes.oracle import Numbers


def dot(a: Numbers, b: Numbers) -> Numbers:
    return np.asarray(reduce(operator.add, map(operator.mul, a, b)))


def cross(a: Numbers, b: Numbers) -> Numbers:
    return np.stack([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]])


def norm(vectors: Numbers) -> Numbers:
    return np.asarray(np.sqrt(dot(vectors, vectors)))
