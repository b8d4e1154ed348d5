"""Orbital elements, to and from a place and a velocity relative to a primary. Angles are in radians.

Going from elements uses portable maths alone, so that a run starts from the same bits anywhere.
"""

import math
from collections.abc import Mapping

import numpy as np

from simloupe.scenes.oracle import Numbers
from simloupe.scenes.portable import sincos

ELEMENTS = ("a", "e", "inc", "Omega", "omega", "M")
# Each of these may stand in for one of those: the pericentre's distance, its longitude, and the true anomaly or the
# mean longitude.
STAND_INS = {"q": "a", "pomega": "omega", "f": "M", "lambda": "M"}
ANGLES = ("inc", "Omega", "omega", "M", "pomega", "f", "lambda")
_MOST_NEWTON_STEPS = 200
_FLAT = 1e-14  # an eccentricity or a tilt under this has no direction


def _sinhcosh(x: Numbers) -> tuple[Numbers, Numbers]:
    """By series at x/64, and doubling. For |x| ≤ 40."""
    small = x / 64
    sinh, excess = np.ones_like(small), np.ones_like(small)
    for k in range(18, 0, -2):
        sinh = 1 + sinh * small * small / (k * (k + 1))
        excess = (k > 2) + excess * small * small / (k * (k - 1))
    sinh = sinh * small
    for _ in range(6):
        sinh, excess = 2 * sinh * (1 + excess), 2 * sinh * sinh
    return sinh, 1 + excess


def _eccentric_anomaly(e: Numbers, mean: Numbers, bound: bool) -> tuple[Numbers, Numbers]:
    """Its sine and cosine, or their hyperbolic kin. Newton's steps start beyond the root, and so never overshoot."""
    sign, pair = (1, sincos) if bound else (-1, _sinhcosh)
    mean = mean - math.tau * np.rint(mean / math.tau) if bound else mean
    size = np.abs(mean)
    anomaly = np.minimum(size + e, math.pi) if bound else np.full_like(size, 40)
    for _ in range(_MOST_NEWTON_STEPS):
        sine, cosine = pair(anomaly)
        nearer = anomaly - (sign * (anomaly - e * sine) - size) / (sign * (1 - e * cosine))
        if not (nearer < anomaly).any():
            break
        anomaly = np.minimum(anomaly, nearer)
    return np.sign(mean) * sine, cosine


def _true_anomaly(e: Numbers, mean: Numbers) -> tuple[Numbers, Numbers, Numbers]:
    """Its sine and cosine, and the semi-latus rectum over the distance."""
    sine, cosine = np.zeros_like(e), np.ones_like(e)
    for bound in (True, False):
        if (some := e < 1 if bound else e > 1).any():
            sine[some], cosine[some] = _eccentric_anomaly(e[some], mean[some], bound)
    distance, latus = 1 - e * cosine, (1 - e) * (1 + e)
    return np.sqrt(np.abs(latus)) * sine / np.abs(distance), (cosine - e) / distance, latus / distance


def motion_from(elements: Mapping[str, Numbers | float], gm: Numbers | float) -> tuple[Numbers, Numbers]:
    """Rows x, y and z of places and of velocities. An element that is left out is 0. What is no orbit is not finite."""
    gm, *values = np.broadcast_arrays(np.atleast_1d(gm), *(np.asarray(one, float) for one in elements.values()))
    given, zero = dict(zip(elements, values, strict=True)), np.zeros(gm.shape)
    e, tilt, node = (given.get(name, zero) for name in ("e", "inc", "Omega"))
    argument = given["pomega"] - node if "pomega" in given else given.get("omega", zero)
    with np.errstate(all="ignore"):
        latus = (given["q"] if "q" in given else given["a"] * (1 - e)) * (1 + e)
        if "f" in given:
            sine, cosine = sincos(given["f"])
            nearness = 1 + e * cosine
        else:
            mean = given["lambda"] - node - argument if "lambda" in given else given.get("M", zero)
            sine, cosine, nearness = _true_anomaly(e, mean)
        distance = np.where((latus > 0) & (nearness > 0) & (e >= 0), latus / nearness, np.nan)
        (sin_w, cos_w), (sin_i, cos_i), (sin_n, cos_n) = map(sincos, (argument, tilt, node))
        ascending = np.stack([cos_n, sin_n, zero])
        beyond = np.stack([-sin_n * cos_i, cos_n * cos_i, sin_i])
        towards, sideways = cos_w * ascending + sin_w * beyond, cos_w * beyond - sin_w * ascending
        velocity = np.sqrt(gm / latus) * ((e + cosine) * sideways - sine * towards)
        return distance * (cosine * towards + sine * sideways), velocity


def elements_of(position: Numbers, velocity: Numbers, gm: Numbers | float) -> dict[str, Numbers]:
    """The osculating elements, with q. A flat orbit's node is on the x axis, and a circle's pericentre at its node."""
    with np.errstate(all="ignore"):
        distance, spin = np.linalg.norm(position, axis=0), np.cross(position, velocity, axis=0)
        normal = spin / np.linalg.norm(spin, axis=0)
        latus, outwards = (spin * spin).sum(axis=0) / gm, (position * velocity).sum(axis=0) / distance
        e_cos, e_sin = latus / distance - 1, np.sqrt(latus / gm) * outwards
        e, tilt = np.hypot(e_cos, e_sin), np.arctan2(np.hypot(*spin[:2]), spin[2])
        node = np.where(np.hypot(*normal[:2]) > _FLAT, np.arctan2(spin[0], -spin[1]), 0)
        ascending = np.stack([np.cos(node), np.sin(node), 0 * node])
        along, across = ((position * axis).sum(axis=0) for axis in (ascending, np.cross(normal, ascending, axis=0)))
        latitude = np.arctan2(across, along)
        true = np.where(e > _FLAT, np.arctan2(e_sin, e_cos), latitude)
        sine = np.sqrt(np.abs((1 - e) * (1 + e))) * np.sin(true) * distance / latus
        eccentric = np.arctan2(sine, (e + np.cos(true)) * distance / latus)
        return {
            "a": 1 / (2 / distance - (velocity * velocity).sum(axis=0) / gm),
            "e": e,
            "inc": tilt,
            "Omega": node % math.tau,
            "omega": (latitude - true) % math.tau,
            "M": np.where(e < 1, (eccentric - e * sine) % math.tau, e * sine - np.arcsinh(sine)),
            "q": latus / (1 + e),
        }
