"""Set a worker process up for its device, and tell the machine's faults from a student's."""

import contextlib
import ctypes
import platform
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch

from cogito.specs.jobs import Progress

LEAST_FREE_BYTES = 2**30


class CardFault(Exception):
    """This GPU cannot take a job now. Another may."""


class GraphFault(Exception):
    """A failed recording leaks its pool, and may leave the allocator recording."""


@dataclass(frozen=True)
class WorkerContext:
    """What a worker gives each job."""

    device: torch.device
    weights: bytes | None = None
    report: Callable[[Progress], None] = lambda progress: None
    graphs: bool = True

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


def claim(card: torch.device) -> None:
    """Run a kernel there. A card is counted even if this torch cannot drive it, or it is taken."""
    try:
        torch.cuda.set_device(card)
        x = torch.ones(8, 8, device=card)
        (x @ x).sum().item()
        free = torch.cuda.mem_get_info(card)[0] + torch.cuda.memory_reserved(card)
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
        raise CardFault(f"{card} cannot run a kernel: {cause}") from None
    if free < LEAST_FREE_BYTES:
        raise CardFault(f"{card} is busy, with only {free >> 20} MiB free")


def crowded(card: torch.device) -> bool:
    """Do other processes hold most of its memory?"""
    with contextlib.suppress(RuntimeError):
        free, total = torch.cuda.mem_get_info(card)
        return free + torch.cuda.memory_reserved(card) < total / 2
    return False


def tune_process() -> None:
    # cuDNN's attention plans anew for each shape, and decoding has a new one for every letter.
    torch.backends.cuda.enable_cudnn_sdp(False)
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
