"""The rows that `bench` prints."""

from collections.abc import Sequence
from typing import Any

from simloupe.dumps.metadata import versions

Row = dict[str, Any]
OURS = "simloupe"
_COMMON = {"schema": "accy.versus/v2", "system": OURS}


def meta_row(device: str, backend: str, **more: Any) -> Row:
    detail = ", ".join([backend, *(f"{package} {number}" for package, number in versions().items())])
    return _COMMON | {"meta": True, "device": device, "detail": detail} | more


def timing_row(workload: str, metric: str, tier: str, samples: Sequence[float], **more: Any) -> Row:
    ordered, count = sorted(map(int, samples)), len(samples)
    figures = {"median_ns": ordered[count // 2], "p10_ns": ordered[count // 10], "p90_ns": ordered[9 * count // 10]}
    row = _COMMON | {"workload": workload, "metric": metric, "status": "ok", "oracle": "passed", "samples": count}
    return (
        row | figures | {"flops": 0, "moved_bytes": 0, "tier": tier} | {k: v for k, v in more.items() if v is not None}
    )


def failed_row(workload: str, tier: str, reason: str, system: str = OURS) -> Row:
    outcome = {"status": "failed", "oracle": "failed", "tier": tier, "note": reason}
    return _COMMON | {"system": system, "workload": workload} | outcome


def missing_row(workload: str, system: str, reason: str) -> Row:
    return _COMMON | {"system": system, "workload": workload, "status": "missing", "note": reason}
