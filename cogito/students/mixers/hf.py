"""A host for a transformers model type, built from a config. Its cache is the notebook."""

import copy
import inspect
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from cogito.specs.base import InputError, unknown
from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.mixers.hf_config import config_for
from cogito.students.windows import chunks

CACHE_KEYWORDS = ("cache", "past_key_values", "cache_params", "state")
# The blank cache comes from a batch of this shape, whose sizes no config is likely to share.
BLANK_ROWS, BLANK_TOKENS = 3, 13

_STEPWISE: dict[tuple[str, str], bool] = {}  # by model type and options


@contextmanager
def _in_one_line(model_type: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"
        raise InputError(
            f"hf: transformers' {model_type} does not run at this size ({cause}). Set its sizes "
            "under `options`, or name its layer with `mixer:`."
        ) from None


class HfStudent(Student):
    def __init__(self, shape: Shape, model_type: str, options: dict[str, Any], inner: bool) -> None:
        super().__init__()
        os.environ.setdefault("USE_HUB_KERNELS", "NO")  # or some models fetch kernels
        import transformers

        transformers.logging.set_verbosity_error()
        options = dict(options)
        initial = options.pop("initial", {})
        with _in_one_line(model_type):
            config = config_for(shape, model_type, options, inner)
            self.model = transformers.AutoModelForCausalLM.from_config(config)
        _initialise(self.model, initial)
        accepted = inspect.signature(self.model.forward).parameters
        keyword = next((name for name in CACHE_KEYWORDS if name in accepted), None)
        if keyword is None:
            raise InputError(f"hf: {model_type} has no cache to use as a notebook. Use `mixer:`.")
        self.keyword, self.vocabulary = keyword, shape.vocabulary
        self.takes_positions = "position_ids" in accepted
        self.arguments: dict[str, Any] = {"use_cache": True}
        if set(vars(self.model.config).get("layer_types") or ()) == {"linear_attention"}:
            # A hybrid with no attention layer fails when it builds the mask for one.
            self.arguments["attention_mask"] = {"linear_attention": None}
        with torch.no_grad(), _in_one_line(model_type):
            tokens = torch.zeros(BLANK_ROWS, BLANK_TOKENS, dtype=torch.long)
            self.blank = self.model.eval()(tokens, **self.arguments).get(keyword)
        self.model.train()
        if self.blank is None:
            raise InputError(f"hf: {model_type} returns no cache to use as a notebook.")
        if (key := (model_type, repr(options))) not in _STEPWISE:
            with _in_one_line(model_type):
                _STEPWISE[key] = self._needs_single_tokens(model_type)
        self.stepwise = _STEPWISE[key]

    @torch.no_grad()
    def _needs_single_tokens(self, model_type: str) -> bool:
        """Some types go on from a cache rightly only a token at a time, and some not even so."""
        generator = torch.Generator().manual_seed(0)
        tokens = torch.randint(self.vocabulary, (2, 9), generator=generator)
        probe = copy.deepcopy(self).eval()
        for weight in probe.parameters():  # so that the state has a say in the logits
            weight.add_(torch.randn(weight.shape, generator=generator), alpha=0.1)
        whole, start = probe._call({}, tokens)[0][:, 5:], probe._call({}, tokens[:, :5])[1]

        def agrees(size: int) -> bool:
            try:
                logits = probe._in_parts(start, tokens[:, 5:].split(size, dim=1))[0]
            except (RuntimeError, ValueError, IndexError):
                return False
            close = 1e-3 * float(whole.abs().max())
            return logits.shape == whole.shape and logits.allclose(whole, rtol=0, atol=close)

        if not agrees(1):
            raise InputError(
                f"hf: transformers' {model_type} gives other logits for a batch that goes on from "
                "its cache than for the whole text, so its cache is no notebook. Use `mixer:`."
            )
        return not agrees(4)

    def write(self, book: Tensor) -> Notebook:
        notebook: Notebook = {}
        for chunk in [book] if self.stepwise and book.shape[1] else chunks(book):
            notebook = self._call(notebook, chunk)[1]
        return notebook

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        if self.stepwise and notebook:
            return self._in_parts(notebook, tokens.split(1, dim=1))
        return self._call(notebook, tokens)

    def _in_parts(self, notebook: Notebook, parts: Sequence[Tensor]) -> tuple[Tensor, Notebook]:
        outputs = []
        for part in parts:
            logits, notebook = self._call(notebook, part)
            outputs.append(logits)
        return torch.cat(outputs, dim=1), notebook

    def _call(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        seen = int(notebook["seen"][0]) if notebook else 0
        state = {name: entry.clone() for name, entry in notebook.items()}
        given = {self.keyword: self._cache(state, seen, tokens.device)} if notebook else {}
        if notebook and self.takes_positions:  # some types would start again from 0
            places = torch.arange(seen, seen + tokens.shape[1], device=tokens.device)
            given["position_ids"] = places.expand(len(tokens), -1)
        addresses = {entry.untyped_storage().data_ptr() for entry in state.values()}

        def keep(saved: Tensor) -> Tensor:
            # A cache is updated in place, over what the backward pass will need. A step of
            # one token may do the same to a copy of it.
            overwritten = saved.untyped_storage().data_ptr() in addresses
            overwritten |= tokens.shape[1] == 1 and saved.shape[:1] == tokens.shape[:1]
            return saved.detach().clone() if overwritten else saved.detach()

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda saved: saved):
            output = self.model(tokens, **self.arguments, **given)
        # On the host, so that reading it does not wait for a GPU.
        after = {"seen": torch.full((len(tokens),), seen + tokens.shape[1], device="cpu")}

        def collect(path: str, leaf: Any) -> Any:
            if isinstance(leaf, Tensor) and leaf.shape[:1] == tokens.shape[:1]:
                after[path] = leaf
            return leaf

        _map(output[self.keyword], collect)
        return output.logits, after

    def _cache(self, state: Notebook, seen: int, device: torch.device) -> Any:
        """A copy of the blank cache, with the notebook's tensors and its count of tokens."""

        def fill(path: str, leaf: Any) -> Any:
            if isinstance(leaf, Tensor) and leaf.shape[:1] == (BLANK_ROWS,):
                return state[path]
            if isinstance(leaf, Tensor):
                counts = leaf.numel() == 1 and leaf.item() == BLANK_TOKENS
                return (torch.full_like(leaf, seen) if counts else leaf.clone()).to(device)
            if isinstance(leaf, torch.device):
                return device
            return seen if type(leaf) is int and leaf == BLANK_TOKENS else leaf

        return _map(self.blank, fill)


def _initialise(model: nn.Module, initial: Any) -> None:
    """Fill the parameters of each name, for a type whose own start suits only loaded weights."""
    if not isinstance(initial, dict) or not all(type(v) in (int, float) for v in initial.values()):
        raise InputError("options: initial: give names and numbers, such as {dt_bias: -6}.")
    named = [(path.rpartition(".")[2], parameter) for path, parameter in model.named_parameters()]
    for name, value in initial.items():
        if name not in (names := dict(named)):
            raise InputError(f"options: initial: {unknown('parameter', name, names)}")
        for parameter in (parameter for own, parameter in named if own == name):
            nn.init.constant_(parameter, value)


def _map(node: Any, change: Callable[[str, Any], Any], path: str = "cache") -> Any:
    """Copy a cache of any class, passing each leaf through `change`."""
    if isinstance(node, dict):
        return {key: _map(value, change, f"{path}.{key}") for key, value in node.items()}
    if isinstance(node, list | tuple):
        return type(node)(_map(item, change, f"{path}.{i}") for i, item in enumerate(node))
    kind = type(node)
    if kind.__module__.startswith("transformers") and "Config" not in kind.__name__:
        twin = copy.copy(node)
        vars(twin).update(_map(vars(node), change, path))
        return twin
    return change(path, node)
