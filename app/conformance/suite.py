"""The list of cases, and running it."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from simloupe.conformance import arithmetic, primitives
from simloupe.conformance.harness import CaseFailedError, CaseUnsupportedError
from simloupe.conformance.result import Result
from simloupe.kernels import device
from simloupe.kernels.tiers import TIERS, Tier

Case = Callable[[Tier], primitives.Checked]


def cases() -> dict[str, Case]:
    found: dict[str, Case] = {}
    for real in (np.float32, np.float64):
        found |= {f"{name} {real.__name__}": partial(arithmetic.rounding, name, real) for name in arithmetic.OPERATIONS}
        for case in (arithmetic.fusion, arithmetic.quotients, arithmetic.subnormals):
            found[f"{case.__name__} {real.__name__}"] = partial(case, real)
    for whole in (np.int32, np.uint32, np.int64, np.uint64):
        found[f"wrapping {whole.__name__}"] = partial(arithmetic.wrapping, whole)
    return found | {
        "data-dependent loops": primitives.loops,
        "philox": primitives.philox_words,
        "reduction": primitives.reduction,
        "scan": primitives.scan,
        "sort": primitives.sort,
        "gather": primitives.gather,
        "scatter-add": primitives.scatter_add,
        "histogram": primitives.histogram,
        "grid sampling": primitives.grid_sampling,
        "blur": primitives.blur,
        "resize": primitives.resize,
        "shared memory": primitives.shared_memory,
    }


def run_case(name: str, case: Case, tier: str) -> Result:
    try:
        detail, output = case(TIERS[tier])
    except CaseUnsupportedError as error:
        return Result(name, tier, "unsupported", str(error))
    except (CaseFailedError, RuntimeError) as error:  # Taichi raises RuntimeError for what a back end cannot compile
        return Result(name, tier, "failed", str(error))
    digest = hashlib.sha256(output.tobytes()).hexdigest()[:16] if output is not None and tier == "exact" else ""
    return Result(name, tier, "verified", detail, digest)


def conformance(backend: str, tiers: Sequence[str]) -> Iterator[Result]:
    device.start(backend)
    return (run_case(name, case, tier) for tier in tiers for name, case in cases().items())
