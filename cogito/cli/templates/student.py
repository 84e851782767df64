"""A memory to edit. Each note is a learned projection of a few neighbouring tokens."""

from torch import Tensor, nn

from cogito import Notebook, Shape, Student
from cogito.specs.notebook import DenseRead, TwoWayEncoder
from cogito.students.decoder import Decoder
from cogito.students.encoder import Encoder
from cogito.students.layers import linear, norm, split_heads
from cogito.students.reads import Read
from cogito.students.windows import Windows, blocks


class Template(Student):
    def __init__(self, shape: Shape, tokens_per_note: int = 4) -> None:
        # Size the layers from `shape`: the exam varies it to fit the parameter budget.
        super().__init__()
        self.shape, self.tokens_per_note = shape, tokens_per_note
        self.encoder = Encoder(shape, TwoWayEncoder())
        self.compress = linear(tokens_per_note * shape.encoder_width, 2 * shape.width)
        self.reader = Decoder(shape, layers=2)
        self.reads = nn.ModuleList(Read(shape, DenseRead()) for _ in range(2))

    def write(self, book: Tensor) -> Notebook:
        """Take notes on a (batch, length) book. The question is not known yet."""
        windows = Windows.over(book.shape[1], self.shape.window)
        states = norm(self.encoder(windows.cut(book).flatten(0, 1)))  # (windows, time, width)
        notes = self.compress(blocks(states, self.tokens_per_note).flatten(2))
        keys, values = notes.reshape(len(book), -1, notes.shape[-1]).chunk(2, dim=-1)
        return {  # tensors alone, each with the batch first
            "keys": norm(split_heads(keys, self.shape.heads)).transpose(1, 2),
            "values": split_heads(values, self.shape.heads).transpose(1, 2),
        }

    def read(self, notebook: Notebook, tokens: Tensor) -> Tensor:
        """Causal logits for the question and the answer so far, from the notebook alone."""

        def recall(layer: int, x: Tensor, positions: Tensor) -> Tensor:
            return self.reads[layer](x, notebook["keys"], notebook["values"])

        return self.reader(tokens, {}, recall)[0]
