"""Does a design give the same results on a device as it does plainly on the CPU?"""

import torch
from torch import Tensor

from benchmarks.students import Case, Machine
from cogito.trial.batch import TensorBatch
from cogito.trial.decoding import forced_logits, write
from cogito.trial.score.predictions import predict
from cogito.trial.train.compile import compile_blocks
from cogito.trial.train.step import Learner

STEPS, SCALE = 8, 0.05
# The least cosine between two results. Rounding to bf16 costs a little.
AGREEMENT = {"float32": 0.999, "bfloat16": 0.95}


def _flat(tensors: list[Tensor | None]) -> Tensor:
    return torch.cat([x.detach().flatten().cpu().double() for x in tensors if x is not None])


def _results(case: Case, precision: str, fused: bool) -> dict[str, Tensor]:
    learner: Learner = case.learner(precision)
    context, student = case.machine.context, learner.student
    length = 8 if case.stream.task.running else 150
    batches = [case.stream.batch(index, 4, length) for index in range(STEPS)]
    inputs = TensorBatch.of(batches[0], context.device, student.trace)
    with torch.no_grad(), context.autocast(precision):
        losses = predict(student.eval(), student, batches[:1], context.device).losses
        found = {"logits": _flat([forced_logits(student, write(student, inputs.books), inputs)])}
    # An untrained student's own trace is full of near ties, and bf16's rounding makes it another.
    if precision == "float32" or not inputs.taught:
        found["losses"] = torch.tensor(losses - losses.mean()).flatten().double()
    if fused:
        compile_blocks(student)
    student.train()
    learner.backward(learner.on_device(batches[0]))
    gradient, start = _flat([p.grad for p in student.parameters()]), _flat([*student.parameters()])
    for index, batch in enumerate(batches):  # the later ones are replayed, with other sizes of step
        learner.step(batch, SCALE * (1 + index) / STEPS)
    return found | {"gradient": gradient, "training": _flat([*student.parameters()]) - start}


def compare(machine: Machine, design: str, fused: bool = False) -> dict[str, float | bool]:
    expected, found = _results(Case(Machine("cpu"), design), "float32", False), {}
    passed = True
    for precision in dict.fromkeys(("float32", machine.hardware.precision)):
        for name, result in _results(Case(machine, design), precision, fused).items():
            cosine = torch.cosine_similarity(result, expected[name], dim=0).item()
            found[f"{name}, {precision}"] = cosine
            # Muon and Adam give the smallest gradients full-sized steps, and their rounding too.
            passed &= cosine >= AGREEMENT[precision] ** (5 if name == "training" else 1)
    return found | {"passed": passed}
