"""What the oracles of all walks share."""

import math

import numpy as np

from simloupe.scenes.oracle import Accuracy, Evidence, Law, Numbers, OutOfReachError
from simloupe.scenes.wos.parameters import WalkParameters

STANDARD_ERRORS = 6  # that a statistic may stray by
MOST_LOST = 0.002  # of the walks
MOST_BIAS = 0.02  # of a known solution's range


def mean_and_variance(totals: Numbers, walks: int) -> tuple[Numbers, Numbers]:
    """From rows of sums and of squares. The variance is the mean's."""
    mean = totals[0] / walks
    return mean, np.maximum(totals[1] - mean * totals[0], 0) / (walks * max(walks - 1, 1))


def earlier_totals(evidence: Evidence) -> Numbers:
    if "earlier" not in evidence.context:
        raise OutOfReachError("a running mean is checked by making the run again, as `simloupe verify` does")
    return np.asarray(evidence.context["earlier"])


def small_bias(rms_error: float, most_noise: float, span: float) -> Law:
    """A coarse epsilon explains its own bias, but does not make it accurate."""
    bias = math.sqrt(max(rms_error**2 - most_noise**2, 0))
    return Law("the error that noise cannot explain, as a share of the solution's range", bias / span, MOST_BIAS)


def finished_walks(scene: WalkParameters, capped: int, escaped: int, walks: int) -> Accuracy:
    share = (capped + escaped) / max(walks, 1)
    law = Law("the share of walks that were capped or escaped", share, MOST_LOST + 3 / max(walks, 1))
    # The odds of a long walk fall off geometrically.
    cap = math.ceil(scene.cap * max(math.log(MOST_LOST / 100) / math.log(min(max(share, 1e-9), 0.99)), 2))
    remedy = (
        f"raise cap to about {cap}, or raise epsilon" if capped >= escaped else "widen the outline's thinnest parts"
    )
    return Accuracy((law,), remedy, "judged by the walks that did not finish; the noise is in `stderr`", share)
