"""The one contract that every design meets."""

from torch import Tensor, nn

# Each tensor's first axis is the batch. Nothing else crosses from `write` to `read`.
Notebook = dict[str, Tensor]


class Student(nn.Module):
    """Built as `Student(shape, **options)`, with a `cogito.specs.size.Shape`."""

    # A promise that a training step runs the same operations whenever its shapes are the same, and
    # reads no tensor's value on the host. A GPU then replays the step as one CUDA graph.
    static = False

    def write(self, book: Tensor) -> Notebook:
        """Take notes on a (batch, length) book, without seeing the question."""
        raise NotImplementedError

    def read(self, notebook: Notebook, tokens: Tensor) -> Tensor:
        """Causal logits (batch, time, vocabulary) for (batch, time) tokens."""
        raise NotImplementedError

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        """The logits of `tokens`, and a private copy of the notebook to go on from.

        Optional. With it, decoding reuses work from letter to letter. It must agree with `read`.
        """
        raise NotImplementedError

    @property
    def advances(self) -> bool:
        return type(self).advance is not Student.advance

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> Tensor | None:
        """The logits to train on, if they are not `read`'s. No verdict rests on them.

        Optional. It may be a cheaper approximation, or use the task's (batch, time) annotations.
        """
        return None

    def auxiliary(self, book: Tensor, notebook: Notebook) -> dict[str, Tensor]:
        """Named losses that are added to the answer's loss, in training only."""
        return {}
