"""Differences in accuracy between two arms that were scored on the same books."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean

from cogito.specs.results import Contrast, Figures, Gap

# Student's t at 97.5%, for 1 to 9 degrees of freedom. Past that, a series is within 0.01.
T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)

BySeed = Mapping[int, Figures | Contrast]


def _margin(values: list[float]) -> float:
    if (freedom := len(values) - 1) < 1:
        return 0
    t = T[freedom - 1] if freedom <= len(T) else 1.96 + 2.37 / freedom + 2.82 / freedom**2
    mean = fmean(values)
    return t * math.sqrt(math.fsum((x - mean) ** 2 for x in values) / freedom / len(values))


def _over_books_or_seeds(scores: list[list[Sequence[float]]]) -> Gap:
    """The mean of scores by level, seed and book."""
    by_seed = [fmean(map(fmean, one_seed)) for one_seed in zip(*scores, strict=True)]
    books = math.hypot(*(_margin([x for seed in level for x in seed]) for level in scores))
    # Seeds may differ by more than books do, and then they set the interval.
    return Gap(mean=fmean(by_seed), margin=max(books / len(scores), _margin(by_seed)))


def mean_margin(levels: Sequence[BySeed]) -> float | None:
    """Half of the 95% interval of one arm's mean over these levels."""
    if not (seeds := set.intersection(*map(set, levels))):
        return None
    return _over_books_or_seeds([[level[s].by_book for s in seeds] for level in levels]).margin


def paired(levels: Sequence[tuple[BySeed, BySeed]]) -> Gap | None:
    """Averaged over these levels, on the seeds that both arms have on all of them."""
    seeds = set.intersection(*(set(arm) for pair in levels for arm in pair)) if levels else set()
    if not seeds:
        return None
    gaps: list[list[Sequence[float]]] = [  # by level, seed and book
        [[y - x for x, y in zip(a[s].by_book, b[s].by_book, strict=True)] for s in sorted(seeds)]
        for a, b in levels
    ]
    return _over_books_or_seeds(gaps)
