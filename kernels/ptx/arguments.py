"""Rewriting a kernel's PTX so that its tasks take their arguments as those of CUDA C do. No arithmetic is touched.

Taichi's tasks take a context, which holds the address of the arguments and that of Taichi's runtime. All that ours read
in the runtime is the address of some scratch memory.
"""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from simloupe.kernels.ptx.tasks import Task

SCRATCH_IN_THE_RUNTIME = 32872  # bytes
ALIGNMENT = 16  # of every array. Told that, the driver joins neighbouring loads and stores into vectors
_COPY = re.compile(
    r"\t(?:mov\.[bu]64|cvta\.to\.global\.u64|add\.s64) \t(?P<target>%\w+), (?P<source>[%\w]+)(?:, (?P<offset>\d+))?;"
)
_LOAD = re.compile(
    r"\tld\.(?:param|global)\.(?P<type>[a-z]\d+) \t(?P<target>%\w+), \[(?P<source>[%\w]+)(?:\+(?P<offset>\d+))?\];"
)
_GENERIC = re.compile(r"\t(ld|st|atom)\.(?!param|global|shared|local|const|volatile)")


class _Address(NamedTuple):
    """A place in the context, the arguments or the runtime."""

    within: str
    offset: int = 0


_IN_THE_CONTEXT = {_Address("context", 0): _Address("arguments"), _Address("context", 8): _Address("runtime")}


def by_value(task: Task, size: int, arrays: Collection[int]) -> Task | None:
    """It takes `given`: `size` bytes of arguments, with addresses at `arrays`, and then the scratch memory's address.

    None if it does more with its context than load from it, as a long task does by passing it to a function.
    """
    lines, parameter = task.body.splitlines(), f"{task.name}_param_0"
    addresses = _addresses(lines, parameter)
    for at, line in enumerate(lines):
        if (made := _address_made(line, addresses)) and addresses[made[0]] == made[1]:
            lines[at] = ""
        elif (load := _LOAD.fullmatch(line)) and (source := _place(load, addresses)):
            if source.within == "arguments":
                lines[at] = f"\tld.param.{load['type']} \t{load['target']}, [given+{source.offset}];"
                lines[at] += f" and.b64 {load['target']}, {load['target']}, -{ALIGNMENT};" * (source.offset in arrays)
            elif source == ("runtime", SCRATCH_IN_THE_RUNTIME):
                lines[at] = f"\tld.param.u64 \t{load['target']}, [given+{size}];"
    body = "\n".join(lines)
    if addresses.keys() & set(re.findall(r"[%\w]+", body)):
        return None
    if not re.search(r"\t(cvta\.(shared|local|const)|call)", body):  # so every address is in global memory
        body = _GENERIC.sub(r"\t\1.global.", body)
    return task.taking(size + 8)._replace(body=body)


def _addresses(lines: list[str], parameter: str) -> dict[str, _Address]:
    """What the registers hold that come from the context. A line may stand before the one that it depends on."""
    addresses, known = {parameter: _Address("context")}, 0
    lines = [line for line in lines if _COPY.fullmatch(line) or _LOAD.fullmatch(line)]
    while len(addresses) > known:
        known = len(addresses)
        for line in lines:
            if made := _address_made(line, addresses):
                addresses.setdefault(*made)
    return addresses


def _address_made(line: str, addresses: Mapping[str, _Address]) -> tuple[str, _Address] | None:
    if (copy := _COPY.fullmatch(line)) and (place := _place(copy, addresses)):
        return copy["target"], place
    if (load := _LOAD.fullmatch(line)) and (place := _place(load, addresses)) and place in _IN_THE_CONTEXT:
        return load["target"], _IN_THE_CONTEXT[place]
    return None


def _place(found: re.Match[str], addresses: Mapping[str, _Address]) -> _Address | None:
    base = addresses.get(found["source"])
    return base and base._replace(offset=base.offset + int(found["offset"] or 0))
