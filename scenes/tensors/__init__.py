"""The classic suite's tensor kernels, each one frame long."""

from simloupe.scenes.files.scene import Model
from simloupe.scenes.tensors.parameters import TENSORS

_NAMED = (
    f"{__name__}.simulation:TensorSimulation",
    f"{__name__}.oracle:TensorOracle",
    f"{__name__}.simulation:workloads",
)
MODELS = tuple(Model(tensor.kind, True, tensor, *_NAMED) for tensor in TENSORS)
