"""A transformer that writes its state out as text after each token, and reads it back."""

from typing import Any

import torch
from torch import Tensor

from cogito.specs.base import InputError
from cogito.specs.ict import WrittenStateOptions
from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.decoder import Decoder


class WrittenState(Student):
    """It trains on the task's trace, and is scored on the trace that it writes itself."""

    static = True

    def __init__(self, shape: Shape, **given: Any) -> None:
        super().__init__()
        self.offset = shape.vocabulary  # a written state is another token than the same one read
        window = WrittenStateOptions(**given).window
        self.decoder = Decoder(shape, shape.layers, window, inputs=2 * shape.vocabulary)

    def write(self, book: Tensor) -> Notebook:
        if book.shape[1]:
            raise InputError("it learns from a written trace, which only a running task has.")
        return {}

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        outputs = []
        for token in tokens.split(1, dim=1):
            # The state last written is read together with the next token, in one pass.
            text = torch.cat([notebook["written"], token], dim=1) if notebook else token
            logits, after = self.decoder(text, notebook)
            outputs.append(logits[:, -1:])
            # The first token is the start, so it is its own state.
            after["written"] = (outputs[-1].argmax(dim=-1) if notebook else token) + self.offset
            notebook = after
        return torch.cat(outputs, dim=1), notebook

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> Tensor | None:
        if "trace" not in annotations:
            return None
        text = torch.stack([tokens, annotations["trace"] + self.offset], dim=2).flatten(1)
        return self.decoder(text[:, :-1], notebook)[0][:, ::2]
