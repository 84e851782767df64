"""Find the devices that work, by running a kernel on each, and choose the precision."""

import platform
import sys
from pathlib import Path

import torch

from cogito.specs.base import InputError
from cogito.specs.jobs import SurveyJob
from cogito.specs.results import Hardware
from cogito.trial.hardware import CardFault, WorkerContext, claim

DRIVER = Path("/dev/nvidiactl")  # which a machine has if it has a card
WRONG_BUILD = ("driver", "no kernel image", "not compatible", "ARCH_MISMATCH")
INSTALL = "Install the torch that pytorch.org/get-started gives for"


def survey(job: SurveyJob, context: WorkerContext) -> Hardware:
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = {"cpu": ["cpu"]} | ({"cuda": cards} if cards else {}) | {c: [c] for c in cards}
    wanted = job.device or ("cuda" if cards else "cpu")
    if not torch.version.cuda and not cards and job.device != "cpu" and DRIVER.exists():
        print(f"This torch cannot use the GPU here. {INSTALL} its CUDA version.", file=sys.stderr)
    if wanted not in choices:
        raise InputError(f"--device: there is no {wanted!r} here. Use {' or '.join(choices)}.")
    if wanted == "cpu":
        devices, name = (
            ["cpu"],
            f"{platform.machine()} CPU, {torch.backends.cpu.get_cpu_capability()}",
        )
        fast_bf16 = platform.machine() == "x86_64" and torch.cpu._is_avx512_bf16_supported()
    else:
        devices = _working(choices[wanted])
        name = torch.cuda.get_device_name(devices[0])
        fast_bf16 = all(torch.cuda.get_device_capability(card) >= (8, 0) for card in devices)
        if job.precision == "bfloat16" and not fast_bf16:
            raise InputError("--precision: a card from before Ampere has no bf16. Use float32.")
    return Hardware(
        devices=tuple(devices),
        name=name,
        precision=job.precision or ("bfloat16" if fast_bf16 else "float32"),
        precision_asked=bool(job.precision),
        torch=torch.__version__,
    )


def _working(cards: list[str]) -> list[str]:
    faults = {}
    for card in cards:
        try:
            claim(torch.device(card))
        except CardFault as fault:
            faults[card] = str(fault)
    if len(faults) < len(cards):
        for card, why in faults.items():
            print(f"{why}. Going on without {card}.", file=sys.stderr)
        return [card for card in cards if card not in faults]
    why, mend = faults[cards[0]], "See what holds it with nvidia-smi"
    if any(sign in why for sign in WRONG_BUILD):
        mend = f"Torch {torch.__version__} is built for CUDA {torch.version.cuda}. {INSTALL} the "
        mend += "CUDA version that nvidia-smi shows, or for CUDA 12.6 on a card from before Turing"
    raise CardFault(f"{why}. {mend}, or pass --device cpu")
