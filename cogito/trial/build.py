"""Build a design's student, and move its weights as safetensors."""

import inspect
from collections.abc import Collection, Iterable

import safetensors.torch
import torch
from torch import Tensor

from cogito.config.plugins import load_class
from cogito.specs.base import InputError, unknown
from cogito.specs.design import Design
from cogito.specs.size import Shape
from cogito.students.contract import Student

# Modules of shipped students, as weights of formats 1 to 3 name them.
RENAMED = {"reads": "recall.layers", "index": "recall", "waypoints": "recall.waypoints"}
RENAMED |= {"aid": "memory", "host": "base"}


def build(design: Design, shape: Shape, seed: int = 0, weights: bytes | None = None) -> Student:
    cls = load_class(design.student)
    if not (isinstance(cls, type) and issubclass(cls, Student)):
        where = f"{design.path}: {design.student.name}"
        raise InputError(f"{where} must be a subclass of cogito.Student.")
    arguments, own = design.options, {role: load_class(code) for role, code in design.parts.items()}
    if design.mixer:
        layer = load_class(design.mixer)
        arguments = {"layer": layer, "options": design.options, "positions": design.positions}
    elif design.hf:
        arguments = {
            "model_type": design.hf,
            "options": design.options,
            "inner": design.inner_sizes,
        }
    else:
        _refuse_unknown_options(cls, design.options, design)
    for role, part in own.items():
        _refuse_unknown_options(part, design.options[role].keys() - {"kind"}, design)
    torch.manual_seed(seed)
    student = cls(shape, **arguments, **({"parts": own} if own else {}))
    for parameter in student.parameters():
        if 0 in parameter.stride():  # an expanded one can be neither loaded nor stepped
            parameter.data = parameter.data.clone(memory_format=torch.contiguous_format)
    if weights is not None:
        saved, names = safetensors.torch.load(weights), student.state_dict().keys()
        load_weights(student, {_present_name(name, names): x for name, x in saved.items()})
    return student


def load_weights(student: Student, saved: dict[str, Tensor]) -> None:
    """A buffer takes the saved one's shape, since a table may have grown with its inputs."""
    device = next((parameter.device for parameter in student.parameters()), None)
    for path, module in student.named_modules():
        for name, buffer in module._buffers.items():
            x = saved.get(f"{path}.{name}".lstrip("."))
            if x is not None and (buffer is None or buffer.shape != x.shape):
                module._buffers[name] = x.to(device, copy=True)
    student.load_state_dict(saved)


def _present_name(name: str, known: Collection[str]) -> str:
    first, _, rest = name.partition(".")
    renamed = f"{RENAMED.get(first)}.{rest}"
    return renamed if name not in known and renamed in known else name


def _refuse_unknown_options(cls: type, given: Iterable[str], design: Design) -> None:
    parameters = inspect.signature(cls).parameters.values()
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        return
    names = [p.name for p in parameters if p.name != "shape"]
    for key in given:
        if key not in names:
            raise InputError(f"{design.path}: options: {unknown('key', key, names)}")


def pack(tensors: dict[str, Tensor]) -> bytes:
    # Copies, because safetensors refuses tensors that share memory.
    copies = {name: x.detach().to("cpu", copy=True).contiguous() for name, x in tensors.items()}
    return safetensors.torch.save(copies)
