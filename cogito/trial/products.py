"""Give the float32 products of training and of long books to oneDNN, where that is quicker.

On an AMD core with AVX-512, MKL reaches half of oneDNN's rate. Torch hands float32 to oneDNN only
with leave to round it to bf16, which oneDNN takes only on AMX. So a CPU with AMX is left alone.
"""

import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from typing import Any

import torch

ATTENTION = "aten::_scaled_dot_product_flash_attention_for_cpu"
FEWEST_TOKENS = 256
SIDE, TOLERANCE = 256, 1e-3  # float32 errs by 1e-4 on such a product, and bf16 by 0.1


def quickest_products(books: torch.Tensor) -> AbstractContextManager[None]:
    """For work on these. A call to oneDNN costs more, which small products do not win back."""
    if not books.is_cpu or books.numel() < FEWEST_TOKENS or not onednn_repays():
        return nullcontext()
    _keep_attention_on_mkl()
    return _on_onednn()


@cache
def onednn_repays() -> bool:
    cpu = torch.cpu.get_capabilities()
    if "AMD" not in cpu.get("cpu_name", "") or not cpu.get("avx512_f") or cpu.get("amx_tile"):
        return False
    x = torch.randn(SIDE, SIDE, generator=torch.Generator().manual_seed(0))
    with _on_onednn():
        return bool(((x @ x).double() - x.double() @ x.double()).abs().max() < TOLERANCE)


@contextmanager
def _on_onednn() -> Iterator[None]:
    # By the older call, as a layer that asks torch for its precision fails after the newer one.
    torch.set_float32_matmul_precision("medium")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision("highest")


@cache
def _keep_attention_on_mkl() -> torch.library.Library:
    """The fused kernel makes many small products, on which oneDNN is several times slower."""

    def call(kernel: Any, *arguments: Any, **keywords: Any) -> Any:
        matmul: Any = torch.backends.mkldnn.matmul  # type: ignore[attr-defined]
        before, matmul.fp32_precision = matmul.fp32_precision, "ieee"
        try:
            return kernel.call_boxed(*arguments, **keywords)
        finally:
            matmul.fp32_precision = before

    library = torch.library.Library("aten", "IMPL")
    for name in (ATTENTION, f"{ATTENTION}_backward"):
        kernel = torch.library.get_kernel(name, "CPU")
        with warnings.catch_warnings(action="ignore"):  # that a kernel is replaced
            library.impl(name, partial(call, kernel), "CPU", with_keyset=True)
    return library
