"""The designs of a loop that no other beats on capacity, accuracy, bytes and read cost."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from cogito.specs.loop import Provisional
from cogito.specs.results import CHEAPER, DEARER, LEAST_LEAD, Cost


class Seen(Protocol):
    @property
    def number(self) -> int: ...
    @property
    def provisional(self) -> Provisional | None: ...
    @property
    def cost(self) -> Cost | None: ...


class Standing(NamedTuple):
    bits: float
    progress: float
    costs: tuple[int, int]

    def matches(self, other: "Standing") -> bool:
        """Is it really worse in no way?"""
        affordable = all(a <= DEARER * b for a, b in zip(self.costs, other.costs, strict=True))
        return (
            affordable and self.bits >= other.bits and self.progress >= other.progress - LEAST_LEAD
        )

    def betters(self, other: "Standing") -> bool:
        """Is it really better in some way?"""
        cheaper = any(a < CHEAPER * b for a, b in zip(self.costs, other.costs, strict=True))
        return cheaper or self.bits > other.bits or self.progress > other.progress + LEAST_LEAD


class Move(NamedTuple):
    joined: int
    displaced: list[int]


class Archive:
    """By provisional scores, among those that pass the basic levels. The first of equals stays."""

    def __init__(self, experiments: Iterable[Seen]) -> None:
        self.members: dict[int, Standing] = {}
        self.moves: list[Move] = []
        for seen in experiments:
            found, cost = seen.provisional, seen.cost
            if (
                found
                and cost
                and found.verdict in ("promising", "scale up")
                and not cost.holds_book
            ):
                costs = cost.notebook_bytes, cost.read_operations
                self._offer(seen.number, Standing(found.capacity or 0, found.progress, costs))

    def has_room(self, bits: float, cost: Cost) -> bool:
        """Would a design join, whatever its accuracy?"""
        new = Standing(bits, 0, (cost.notebook_bytes, cost.read_operations))
        return all(new.betters(old) for old in self.members.values())

    def _offer(self, number: int, new: Standing) -> None:
        if all(new.betters(old) for old in self.members.values()):
            displaced = [n for n, old in self.members.items() if new.matches(old)]
            self.members = {n: x for n, x in self.members.items() if n not in displaced}
            self.members[number] = new
            self.moves.append(Move(number, displaced))
