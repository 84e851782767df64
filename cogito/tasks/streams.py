"""Separate, repeatable streams of books."""

from collections.abc import Iterator

import numpy as np

from cogito.specs.base import fingerprint
from cogito.specs.gate import TaskSpec
from cogito.specs.plugins import load_class
from cogito.tasks.task import Batch, Random, Task

BLOCK_TOKENS = 2**14


class Stream:
    """Books that depend only on the task, the stream's name, the seed and their own place."""

    def __init__(self, spec: TaskSpec, name: str, seed: int) -> None:
        self.task: Task = load_class(spec.code)(**spec.options).on_stream(name)
        # A registered name seeds the books in the form of a class's: next-token as NextToken.
        task = spec.code.name if spec.code.main else spec.code.name.title().replace("-", "")
        self._entropy = int(fingerprint(task, spec.options, name, seed), 16)

    def batch(self, index: int, count: int, length: int) -> Batch:
        random = Random(np.random.PCG64([self._entropy, length, index]))
        return self.task.generate(random, count, length)

    def blocks(self, books: int, length: int, tokens: int = BLOCK_TOKENS) -> Iterator[Batch]:
        """The stream's first books, about this many tokens at a time. They are the same books for
        any number of tokens."""
        block = max(1, BLOCK_TOKENS // length)
        counts = list(enumerate(min(block, books - start) for start in range(0, books, block)))
        group = max(1, tokens // (block * length))
        for first in range(0, len(counts), group):
            yield Batch.join([self.batch(*x, length) for x in counts[first : first + group]])
