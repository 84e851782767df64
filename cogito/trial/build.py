"""Build a design's student, and move its weights as safetensors."""

import inspect

import safetensors.torch
import torch
from torch import Tensor

from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.document import unknown
from cogito.specs.plugins import load_class
from cogito.specs.size import Shape
from cogito.students.contract import Student


def build(design: Design, shape: Shape, seed: int = 0, weights: bytes | None = None) -> Student:
    cls = load_class(design.student)
    if not (isinstance(cls, type) and issubclass(cls, Student)):
        where = f"{design.path}: {design.student.name}"
        raise InputError(f"{where} must be a subclass of cogito.Student.")
    arguments = design.options
    if design.mixer:
        layer = load_class(design.mixer)
        _refuse_unknown_options(layer, design)
        arguments = {"layer": layer, "options": design.options, "positions": design.positions}
    elif design.hf:
        arguments = {"model_type": design.hf, "options": design.options}
    else:
        _refuse_unknown_options(cls, design)
    torch.manual_seed(seed)
    student = cls(shape, **arguments)
    if weights is not None:
        student.load_state_dict(safetensors.torch.load(weights))
    return student


def _refuse_unknown_options(cls: type, design: Design) -> None:
    parameters = inspect.signature(cls).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    names = [p.name for p in parameters if p.name not in ("shape", "d_model", "layer_idx")]
    for key in design.options:
        if key not in names:
            raise InputError(f"{design.path}: options: {unknown('key', key, names)}")


def pack(tensors: dict[str, Tensor]) -> bytes:
    # Copies, because safetensors refuses tensors that share memory.
    copies = {name: x.detach().to("cpu", copy=True).contiguous() for name, x in tensors.items()}
    return safetensors.torch.save(copies)
