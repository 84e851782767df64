"""The one contract that every design meets."""

from torch import Tensor, nn

# Each tensor's first axis is the batch. Nothing else crosses from `write` to `read`.
Notebook = dict[str, Tensor]
Losses = dict[str, Tensor]


class Student(nn.Module):
    """Built as `Student(shape, **options)`, with a `cogito.specs.size.Shape`."""

    # A promise that a training step runs the same operations whenever its shapes are the same, and
    # reads no tensor's value on the host. A GPU then replays the step as one CUDA graph.
    static = False
    # The name of a trace to write between question and answer, on tasks that offer one of that
    # name. It trains on the task's trace, and is scored on the answer that follows its own.
    trace: str | None = None

    # A promise that in training it takes one row of the notebook for all of a book's questions,
    # which are neighbouring rows of the tokens. A subclass does not inherit it.
    shares_notebook = False

    def write(self, book: Tensor) -> Notebook:
        """Take notes on a (batch, length) book, without seeing the question."""
        raise NotImplementedError

    def read(self, notebook: Notebook, tokens: Tensor) -> Tensor:
        """Causal logits (batch, time, vocabulary) for (batch, time) tokens."""
        return self.advance(notebook, tokens)[0]

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        """The logits of `tokens`, and a private copy of the notebook to go on from.

        Optional. With it, decoding reuses work from letter to letter. It must agree with `read`,
        which by default calls it.
        """
        raise NotImplementedError("a student must define `read` or `advance`")

    @property
    def advances(self) -> bool:
        return type(self).advance is not Student.advance

    def rehearse(
        self, notebook: Notebook, tokens: Tensor, annotations: dict[str, Tensor]
    ) -> Tensor | tuple[Tensor, Losses] | None:
        """The logits to train on, if they are not `read`'s. No verdict rests on them.

        Optional. It may be a cheaper approximation, or use the task's (batch, time) annotations.
        Named losses that come with the logits are added to the answer's loss.
        """
        return None

    def auxiliary(self, book: Tensor, notebook: Notebook) -> Losses:
        """Named losses that are added to the answer's loss, in training only."""
        return {}

    def observe(self, book: Tensor, notebook: Notebook, tokens: Tensor) -> dict[str, Tensor]:
        """What happens inside a read, for the probes of `cogito.trial.probes`. Optional."""
        return {}

    def ablate(self) -> bool:
        """Zero the mechanism under test, for good, and say so. It is then scored again."""
        return False
