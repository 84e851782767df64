"""Does a design give the same results on a device as it does plainly on the CPU?"""

import torch
from torch import Tensor

from benchmarks.students import Case, Machine
from cogito.trial.batch import TensorBatch
from cogito.trial.decoding import forced_logits, write
from cogito.trial.score.predictions import predict
from cogito.trial.train.compile import compile_blocks
from cogito.trial.train.step import Learner

# Each shape runs plainly twice, is recorded, and is replayed with another batch.
SHAPES, STEPS, SCALE = 3, 12, 0.05
# The least cosine between two results. Rounding to bf16 costs a little.
AGREEMENT = {"float32": 0.999, "bfloat16": 0.95}


def flat(tensors: list[Tensor | None]) -> Tensor:
    return torch.cat([x.detach().flatten().cpu().double() for x in tensors if x is not None])


def _results(case: Case, precision: str, fused: bool) -> tuple[dict[str, Tensor], dict[str, int]]:
    """And the graphs that were recorded, and the frames that were compiled if none failed."""
    learner: Learner = case.learner(precision)
    context, student = case.machine.context, learner.student
    length = 8 if case.stream.task.running else 150
    batches = [case.stream.batch(n, 4, length + n % SHAPES) for n in range(STEPS)]
    inputs = TensorBatch.of(batches[0], context.device, student.trace)
    with torch.no_grad(), context.autocast(precision):
        losses = predict(student.eval(), student, batches[:1], context.device).losses
        found = {"logits": flat([forced_logits(student, write(student, inputs.books), inputs)])}
    # An untrained student's own trace is full of near ties, and bf16's rounding makes it another.
    if precision == "float32" or not inputs.taught:
        found["losses"] = torch.tensor(losses - losses.mean()).flatten().double()
    if fused:
        torch.compiler.reset()
        torch._dynamo.utils.counters.clear()
        compile_blocks(student)
    student.train()
    learner.backward(learner.on_device(batches[0]))
    gradient, start = flat([p.grad for p in student.parameters()]), flat([*student.parameters()])
    for index, batch in enumerate(batches):  # the later ones are replayed, with other sizes of step
        learner.step(batch, SCALE * (1 + index) / STEPS)
    found |= {"gradient": gradient, "training": flat([*student.parameters()]) - start}
    ran = {}
    if student.static and context.device.type == "cuda":
        ran["graphs"] = len(learner.replay.graphs) if learner.replay else 0
    if fused:
        counters = torch._dynamo.utils.counters
        whole = counters["frames"]["ok"] == counters["frames"]["total"]
        ran["compiled"] = counters["stats"]["unique_graphs"] * whole
    return found, ran


def compare(machine: Machine, design: str, fused: bool = False) -> dict[str, float | bool]:
    expected, found = (
        _results(Case(Machine("cpu"), design), "float32", False)[0],
        dict[str, float](),
    )
    passed = True
    for precision in dict.fromkeys(("float32", machine.hardware.precision)):
        results, ran = _results(Case(machine, design), precision, fused)
        found |= {f"{name}, {precision}": count for name, count in ran.items()}
        passed &= ran.get("graphs", SHAPES) == SHAPES and ran.get("compiled") != 0
        for name, result in results.items():
            cosine = torch.cosine_similarity(result, expected[name], dim=0).item()
            found[f"{name}, {precision}"] = cosine
            # Muon and Adam give the smallest gradients full-sized steps, and their rounding too.
            passed &= cosine >= AGREEMENT[precision] ** (5 if name == "training" else 1)
    return found | {"passed": passed}
