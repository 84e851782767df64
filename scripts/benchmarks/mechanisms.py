"""What a ledger adds to a pretrained decoder, what an index saves, and the baselines' pace."""

import copy
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import torch
import transformers

from benchmarks.commands import scratch
from benchmarks.students import SCALE, TRANSFORMERS, Case, Machine, transformers_design
from benchmarks.timing import Row, race
from cogito.specs.base import length_label
from cogito.students.ledger import pretrained
from cogito.students.ledger.banks import Scan
from cogito.students.ledger.graft import Graft
from cogito.trial.hardware import tune_process

PROMPT, NEW_TOKENS = 64, 32
SMOLLM2_135M: dict[str, Any] = {
    "vocab_size": 49152,
    "hidden_size": 576,
    "intermediate_size": 1536,
    "num_hidden_layers": 30,
    "num_attention_heads": 9,
    "num_key_value_heads": 3,
    "tie_word_embeddings": True,
}


def added_parameters(config: Any) -> str:
    """Counted with no weights in memory."""
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
        host = model.num_parameters()
        graft = Graft.attach(model)
    trained = sum(p.numel() for p in graft.parameters() if p.requires_grad)
    ledger = sum(p.numel() for p in graft.ledger.parameters())
    return f"{host / 1e6:,.0f}M, ledger +{ledger / host:.2%}, LoRA +{(trained - ledger) / host:.2%}"


@torch.no_grad()
def grafts(machine: Machine, backbone: str | None) -> Iterator[Row]:
    """Without a backbone, a model of SmolLM2-135M's shape stands in, so nothing is downloaded."""
    device = machine.context.device
    if backbone:
        model = pretrained.load(backbone)
    else:
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SMOLLM2_135M))
    model = model.to(device).eval()
    apart = Graft.attach(copy.deepcopy(model)).eval()
    merged = copy.deepcopy(apart).merge()
    sizes = {"LoRA merged": model.config, "LoRA apart": transformers.LlamaConfig()}
    for rows in (1, 8):
        prompt = torch.arange(PROMPT, device=device).repeat(rows, 1)
        asked = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS, "do_sample": False}
        works = (
            partial(x.generate, prompt, pad_token_id=0, **asked) for x in (model, merged, apart)
        )
        plain, *times = race(*works, least=9 if rows == 1 else 3, wait=machine.context.wait)
        for (name, config), seconds in zip(sizes.items(), times, strict=True):
            case = f"{rows} x {PROMPT} + {NEW_TOKENS}"
            note = added_parameters(config) if rows == 1 else ""
            yield Row("generate", f"graft, {name}", case, seconds, plain, "the model", note=note)


def scans(machine: Machine) -> Iterator[Row]:
    """The ledger's values and one recall, forwards and backwards."""

    def loop(values: Any, weights: Any, content: Any) -> None:
        found = []
        for weight, new in zip(weights.unbind(1), content.unbind(1), strict=True):
            values = values.lerp(new[:, None], weight[..., None])
            found.append(weight[:, None] @ values)
        torch.cat(found).sum().backward()

    def scan(values: Any, weights: Any, content: Any) -> None:
        Scan(values, weights, content).recall(weights).sum().backward()

    for rows, time, width in ((12, 208, 64), (4, 2048, 576)):
        shapes = ((rows, 32, width), (rows, time, 32), (rows, time, width))
        inputs = [torch.rand(x, device=machine.context.device, requires_grad=True) for x in shapes]
        ours, theirs = machine.race(partial(scan, *inputs), partial(loop, *inputs))
        yield Row("scan", "ledger", f"{rows} x {time} x {width}", ours, theirs, "a loop")


@torch.no_grad()
def reads(machine: Machine) -> Iterator[Row]:
    """One answer token, from a short book's notebook that is repeated to stand for a long one."""

    def reader(design: str, times: int) -> Any:
        student, book = Case(machine, design).student().eval(), torch.zeros(1, 2**12).long()
        notebook = student.write(book := book.to(machine.context.device))
        notebook = {name: x.repeat(1, 1, times, 1) for name, x in notebook.items()}
        return partial(student.read, notebook, book[:, :1])

    for times in (2**4, 2**8, 2**11):
        ours, theirs = race(
            *(reader(x, times) for x in ("two-level", "cells-topk")), wait=machine.context.wait
        )
        yield Row("a token", "two-level", length_label(times * 2**12), ours, theirs, "cells-topk")


@torch.no_grad()
def indexes(machine: Machine) -> Iterator[Row]:
    """Writing and indexing a book, and one answer token against a read of every note."""
    student = Case(machine, "indexed").student().eval()
    for length in (2**17, 2**20):
        book = torch.randint(4, (1, length), device=machine.context.device)
        [seconds] = race(partial(student.write, book), warm=0, least=1, wait=machine.context.wait)
        yield Row("write", "indexed", length_label(length), seconds)
        notebook = student.write(book)
        notes = {name: notebook[name] for name in ("keys", "values")}
        works = (partial(student.read, x, book[:, :1]) for x in (notebook, notes))
        ours, theirs = race(*works, wait=machine.context.wait)
        yield Row("a token", "indexed", length_label(length), ours, theirs, "every note")


def baselines(machine: Machine) -> Iterator[Row]:
    for name, (rows, length) in product(TRANSFORMERS, ((16, 128), (8, 512))):
        with scratch() as place:
            cases = [Case(machine, x) for x in (name, transformers_design(name, place.parent))]
            batch = cases[0].stream.batch(0, rows, length)
            steps = [partial(case.learner(case.precision).step, batch, SCALE) for case in cases]
        tune_process()
        ours, theirs = race(*steps, warm=2, least=7, wait=machine.context.wait)
        yield Row("step", name, cases[0].label(rows, length), ours, theirs, "transformers")
