"""The softmax and the norms by PyTorch's own kernels, and the chain fused by `torch.compile`, each as a CUDA graph."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from simloupe.bench.peers import Baseline
from simloupe.scenes.tensors.parameters import Tensor

_EPSILON = 1e-5


def _chain(x: Any) -> Any:
    value = x
    for _ in range(4):
        value = torch.tanh(value * value + x)
    return value


def _work(scene: Tensor) -> Callable[[], Any]:
    inputs = torch.from_numpy(scene.inputs()).cuda()
    if scene.kind == "ewchain":
        return partial(torch.compile(_chain), inputs)
    x, weights = inputs[: scene.cells].view(scene.dimensions), inputs[scene.cells :].view(scene.vectors, scene.width)
    if scene.kind == "softmax":
        return partial(torch.softmax, x, 1)
    norm = functional.layer_norm if scene.kind == "layernorm" else functional.rms_norm
    return partial(norm, x, (scene.width,), *weights, eps=_EPSILON)


def _of_tensor(scene: Tensor, _tuned: bool) -> Baseline:
    work, graph = _work(scene), torch.cuda.CUDAGraph()
    work()  # it may not compile while it is being captured
    with torch.cuda.graph(graph):
        out = work()
    out.fill_(torch.nan)
    return Baseline(graph.replay, lambda _in_use=work: out.cpu().numpy())  # type: ignore[misc]


BASELINES = dict.fromkeys(("softmax", "layernorm", "rmsnorm", "ewchain"), _of_tensor)
