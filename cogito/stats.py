"""Every interval and test. The unit is the book, or the seed where seeds differ by more."""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist, fmean

from cogito.specs.results import Audit, Contrast, Figures, Gap, Interval, Load

Z = 1.96
# Student's t at 97.5%, for 1 to 9 degrees of freedom. Past that, a series is within 0.01.
T = (12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26)

BySeed = Mapping[int, Figures | Contrast | Load]


def standard_error(sample: Iterable[float]) -> float:
    """Of the mean. One value has none."""
    values = list(map(float, sample))
    mean, count = fmean(values), len(values)
    return math.sqrt(math.fsum((x - mean) ** 2 for x in values) / max(count - 1, 1) / count)


def margin(values: Sequence[float]) -> float:
    """Half of the mean's 95% interval."""
    freedom = max(len(values) - 1, 1)
    t = T[freedom - 1] if freedom <= len(T) else Z + 2.37 / freedom + 2.82 / freedom**2
    return t * standard_error(values)


def share_interval(by_book: Iterable[float]) -> Interval:
    """For the mean of shares from 0 to 1, after Agresti and Coull.

    Two wholly right and two wholly wrong books are added, so that a few perfect books still leave
    room for doubt.
    """
    padded = [*map(float, by_book), 0, 0, 1, 1]
    mean, middle, half = fmean(padded[:-4]), fmean(padded), Z * standard_error(padded)
    return max(0, min(mean, middle - half)), min(1, max(mean, middle + half))


def ratio(totals: Iterable[float], counts: Sequence[float]) -> tuple[float, float]:
    """The mean of an item, where each book has its own number of them, and half of its interval."""
    pairs = list(zip(totals, counts, strict=True))
    mean = math.fsum(total for total, _ in pairs) / sum(counts)
    return mean, margin([total - mean * count for total, count in pairs]) / fmean(counts)


def beats_chance(figures: Figures | Contrast, audit: Audit, false_rate: float) -> bool:
    """A one-sided test over books, which an arm at chance passes at about `false_rate`.

    The error is at least that of independent guesses, so a few books that happen to agree do not
    pass for certainty. Half a letter is taken off, because letters are counted whole, and
    Cornish and Fisher's term allows for the long tail of guesses that are seldom right.
    """
    books, letters = figures.by_book, audit.letters * len(figures.by_book)
    error = max(standard_error(books), math.sqrt(audit.blind * (1 - audit.blind) / letters))
    excess = fmean(books) - audit.blind - 0.5 / letters
    z, skew = NormalDist().inv_cdf(1 - false_rate), (1 - 2 * audit.blind) / (6 * letters)
    return excess > z * error + (z**2 - 1) * max(skew, 0)


def guessing(audit: Audit, books: int) -> float:
    """The top of the 95% range in which guesses score on this many books."""
    return audit.chance + Z * math.sqrt(audit.chance * (1 - audit.chance) / (books * audit.letters))


def _over_books_or_seeds(scores: Sequence[Sequence[Sequence[float]]]) -> Gap:
    """The mean of scores by level, seed and book."""
    by_seed = [fmean(map(fmean, one_seed)) for one_seed in zip(*scores, strict=True)]
    books = math.hypot(*(margin([x for seed in level for x in seed]) for level in scores))
    return Gap(mean=fmean(by_seed), margin=max(books / len(scores), margin(by_seed)))


def mean_margin(levels: Sequence[BySeed]) -> float | None:
    """Half of the 95% interval of one arm's mean over these levels."""
    if not (seeds := set.intersection(*map(set, levels))):
        return None
    return _over_books_or_seeds([[level[s].by_book for s in seeds] for level in levels]).margin


def paired(levels: Sequence[tuple[BySeed, BySeed]]) -> Gap | None:
    """The second arm's lead on the same books, over the seeds that both have on all the levels.

    If one arm was given more books, those that both had are used.
    """
    seeds = set.intersection(*(set(arm) for pair in levels for arm in pair)) if levels else set()
    gaps = [
        [[y - x for x, y in zip(a[s].by_book, b[s].by_book, strict=False)] for s in sorted(seeds)]
        for a, b in levels
    ]
    return _over_books_or_seeds(gaps) if seeds else None


def unpaired(first: BySeed, second: BySeed) -> Gap:
    """The second arm's lead, when the two sat other books."""
    a, b = (_over_books_or_seeds([[x.by_book for x in arm.values()]]) for arm in (first, second))
    return Gap(mean=b.mean - a.mean, margin=math.hypot(a.margin, b.margin))
