"""Choose the device and the precision, and set a worker process up for them."""

import contextlib
import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from cogito.specs.base import InputError
from cogito.specs.jobs import Progress, SurveyJob
from cogito.specs.results import Hardware


@dataclass(frozen=True)
class WorkerContext:
    """What a worker gives each job."""

    device: torch.device
    weights: bytes | None = None
    report: Callable[[Progress], None] = lambda progress: None

    def autocast(self, precision: str) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=precision == "bfloat16")

    def wait(self) -> None:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)


def out_of_memory(error: BaseException) -> bool:
    full = isinstance(error, MemoryError | torch.OutOfMemoryError)
    signs = ("can't allocate memory", "out of memory", "ALLOC_FAILED", "bad_alloc")
    return full or any(sign in str(error) for sign in signs)


def is_accident(error: BaseException) -> bool:
    """May it be the machine's doing? Such an error is no evidence about a student."""
    return out_of_memory(error) or isinstance(error, OSError | torch.AcceleratorError)


def survey(job: SurveyJob, context: WorkerContext) -> Hardware:
    cards = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    choices = {"cpu": ["cpu"]} | ({"cuda": cards} if cards else {}) | {c: [c] for c in cards}
    wanted = job.device or ("cuda" if cards else "cpu")
    if wanted not in choices:
        raise InputError(f"--device: there is no {wanted!r} here. Use {' or '.join(choices)}.")
    if wanted == "cpu":
        name = f"{platform.machine()} CPU, {torch.backends.cpu.get_cpu_capability()}"
        fast_bf16 = torch.cpu._is_avx512_bf16_supported()
    else:
        name = torch.cuda.get_device_name(choices[wanted][0])
        fast_bf16 = all(torch.cuda.get_device_capability(c) >= (8, 0) for c in choices[wanted])
    return Hardware(
        devices=tuple(choices[wanted]),
        name=name,
        precision="bfloat16" if fast_bf16 else "float32",
        torch=torch.__version__,
    )


def tune_process() -> None:
    # Sharp attention makes many denormal numbers, on which a CPU is very slow.
    torch.set_flush_denormal(True)
    with contextlib.suppress(OSError):  # if memory runs out, Linux ends this and not the exam
        Path("/proc/self/oom_score_adj").write_text("1000")
    if platform.libc_ver()[0] == "glibc":
        # Keep freed tensors in the heap, or every step pays page faults to get them back.
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**28)
        libc.mallopt(mmap_threshold, 2**25)
