"""The ends of the scale: a transformer that sees the whole book, and students that see none."""

from torch import Tensor, nn
from torch.nn import functional as F

from cogito.specs.size import Shape
from cogito.students.contract import Notebook, Student
from cogito.students.decoder import Decoder
from cogito.students.layers import FeedForward, linear, norm


class FullAttention(Student):
    """The notebook is the whole key/value cache."""

    static = shares_notebook = True

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.decoder = Decoder(shape, shape.layers)

    def write(self, book: Tensor) -> Notebook:
        return self.decoder(book, {}, logits=False)[1] if book.shape[1] else {}

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        return self.decoder(tokens, notebook)


class NoMemory(FullAttention):
    """The same transformer with an empty notebook. Any score above chance is a leak."""

    def write(self, book: Tensor) -> Notebook:
        return {}


class CurrentToken(Student):
    """No memory for a running task, whose whole sequence is the question: it has no attention."""

    static = True

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.embed = nn.Embedding(shape.vocabulary, shape.width)
        self.feed = nn.Sequential(
            *(FeedForward(shape.width, shape.hidden) for _ in range(shape.layers))
        )
        self.head = linear(shape.width, shape.vocabulary, 0.1)

    def write(self, book: Tensor) -> Notebook:
        return {}

    def advance(self, notebook: Notebook, tokens: Tensor) -> tuple[Tensor, Notebook]:
        if tokens.numel() < self.embed.num_embeddings:
            return self.head(norm(self.feed(self.embed(tokens)))), {}
        # Each token of the vocabulary is worked out once, however often it occurs.
        return F.embedding(tokens, self.head(norm(self.feed(self.embed.weight)))), {}
