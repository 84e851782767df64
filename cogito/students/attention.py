"""The two ends of the scale: a transformer that sees the whole book, and one that sees none."""

from torch import Tensor

from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.decoder import Decoder


class FullAttention(Student):
    """The notebook is the whole key/value cache."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.decoder = Decoder(shape, shape.layers)

    def write(self, book: Tensor) -> Notebook:
        return self.decoder(book, {}, logits=False)[1]

    def read(self, notebook: Notebook, tokens: Tensor) -> Tensor:
        return self.advance(notebook, tokens)[0]

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        return self.decoder(tokens, notebook)


class NoMemory(FullAttention):
    """The same transformer with an empty notebook. Any score above chance is a leak."""

    def write(self, book: Tensor) -> Notebook:
        return {}
