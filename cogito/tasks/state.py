"""State tracking: a start, then moves, with the state after each move as its label.

The start is uniform and every move permutes the states. So no stretch of recent moves tells the
state, and a mistake is never forgotten.
"""

import itertools
import math
from abc import abstractmethod
from functools import cached_property

import numpy as np
from pydantic import Field

from cogito.tasks.task import Batch, Random, Task, Tokens

RECENT = 4


class StateTask(Task):
    """Tokens from 0 are the states, and the last tokens of the vocabulary are the moves."""

    running = True

    @abstractmethod
    def transitions(self) -> Tokens:
        """(states, moves): where each move leads."""

    @cached_property
    def table(self) -> Tokens:
        return self.transitions()

    @property
    def vocabulary(self) -> int:
        return len(self.table)

    @property
    def first_move(self) -> int:
        return self.vocabulary - self.table.shape[1]

    @property
    def prize_bits(self) -> float:
        return math.log2(len(self.table))

    @property
    def chance(self) -> float:
        return 1 / len(self.table)

    @property
    def shortest(self) -> int:
        return 2

    def generate(self, random: Random, count: int, length: int) -> Batch:
        tokens = random.randint(self.first_move, self.vocabulary, (count, 1, length), np.int64)
        tokens[..., 0] = random.randint(len(self.table), size=(count, 1), dtype=np.int64)
        books = np.zeros((count, 0), dtype=np.int64)
        states = self.oracle(books, tokens)
        positions = np.broadcast_to(np.arange(1, length), (count, 1, length - 1))
        return Batch(
            books, tokens, states[..., 1:], np.zeros((count, 1)), positions, {"trace": states}
        )

    def oracle(self, books: Tokens, questions: Tokens) -> Tokens:
        table, states, moves = self.table, questions.copy(), questions - self.first_move
        for place in range(1, questions.shape[-1]):
            states[..., place] = table[states[..., place - 1], moves[..., place]]
        return states

    def shortcuts(self, books: Tokens, questions: Tokens) -> dict[str, Tokens]:
        def recent(moves: int) -> Tokens:
            """Right while the start is in sight. After that, as if the state had been 0."""
            guess = np.zeros_like(questions)
            guess[..., :moves] = self.oracle(books, questions[..., :moves])
            for back in reversed(range(moves)):
                taken = np.roll(questions, back, axis=-1)[..., moves:] - self.first_move
                guess[..., moves:] = self.table[guess[..., moves:], taken]
            return guess

        return {
            "the start": questions[..., :1],
            "the current token": recent(1),
            f"the last {RECENT} tokens": recent(RECENT),
        }


class Sum(StateTask):
    modulus: int = Field(default=7, ge=2, le=2048)

    def transitions(self) -> Tokens:
        numbers = np.arange(self.modulus)
        return (numbers[:, None] + numbers) % self.modulus


class Permutations(StateTask):
    """Compose permutations of a few items. Any permutation may be a move."""

    items: int = Field(default=5, ge=2, le=6)

    def transitions(self) -> Tokens:
        orders = np.array(list(itertools.permutations(range(self.items))))
        digits = self.items ** np.arange(self.items)[::-1]
        return np.searchsorted(orders @ digits, orders[:, orders] @ digits)


class Graph(StateTask):
    """Walk a fixed random graph, in which each node has one edge of each label out and one in."""

    nodes: int = Field(default=32, ge=2, le=4096)
    edges: int = Field(default=4, ge=2, le=256)
    graph: int = Field(default=0, ge=0, lt=2**32)  # the seed of its edges

    def transitions(self) -> Tokens:
        draws = Random(self.graph).random_sample((self.nodes, self.edges))
        return draws.argsort(axis=0, kind="stable")

    @property
    def vocabulary(self) -> int:
        return self.nodes + self.edges
