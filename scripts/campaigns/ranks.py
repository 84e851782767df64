"""How well two orders of the same designs agree."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

DRAWS = 4000

Scores = Mapping[str, float]  # by design, where more is better


def _ranks(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Along the last axis, about their mean. Ties share a rank."""
    return np.sign(values[..., :, None] - values[..., None, :]).sum(axis=-1)


def _spearman(pairs: NDArray[np.float64]) -> NDArray[np.float64]:
    a, b = _ranks(pairs)
    with np.errstate(invalid="ignore"):  # one order is all ties
        return (a * b).sum(axis=-1) / np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))


def agreement(first: Scores, second: Scores) -> tuple[float, float, float]:
    """Spearman's correlation over the designs of both, and a 95% interval by resampling those."""
    pairs = np.array([(first[name], second[name]) for name in first if name in second]).T
    drawn = np.random.default_rng(0).integers(pairs.shape[1], size=(DRAWS, pairs.shape[1]))
    low, high = np.nanquantile(_spearman(pairs[:, drawn]), (0.025, 0.975))
    return float(_spearman(pairs)), low, high


def disagreements(first: Scores, second: Scores) -> Iterator[tuple[str, str]]:
    """Pairs whose first is ahead by the first scores, and behind by the second."""
    ordered = sorted((name for name in first if name in second), key=lambda name: -first[name])
    for a, b in combinations(ordered, 2):
        if first[a] > first[b] and second[a] < second[b]:
            yield a, b
