"""Turn marked answers into figures, each with a 95% interval over books."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogito.specs.results import Contrast, Figures, Interval, Intervals
from cogito.trial.marks import Marks

Z = 1.96
DEPTHS = 5
MOST_PLACES = 1024  # in by_letter. A longer answer's neighbours are averaged.


def interval(by_book: NDArray[np.float64]) -> Interval:
    """For the mean of shares from 0 to 1, after Agresti and Coull.

    Two wholly right and two wholly wrong books are added, so that a few perfect books still leave
    room for doubt.
    """
    padded = np.concatenate([by_book, [0, 0, 1, 1]])
    margin = Z * padded.std(ddof=1) / math.sqrt(len(padded))
    mean = by_book.mean()
    return max(0, min(mean, padded.mean() - margin)), min(1, max(mean, padded.mean() + margin))


def figures(marks: Marks, prize_bits: float, running: bool = False, **more: Any) -> Figures:
    """A running task's prize is for one label, and any other's for the whole answer."""
    accuracy = marks.free.mean(axis=(1, 2))
    exact = marks.free.all(axis=2).mean(axis=1)
    places = marks.forced.mean(axis=1).T
    letters = [x.mean(axis=0) for x in np.array_split(places, min(len(places), MOST_PLACES))]

    lost = marks.losses.astype(float).sum(axis=2).mean(axis=1) / math.log(2)
    lost /= len(places) if running else 1
    bits, margin = prize_bits - lost.mean(), Z * lost.std() / math.sqrt(max(len(lost) - 1, 1))
    low, bits, high = np.clip([bits - margin, bits, bits + margin], 0, prize_bits)

    bands = np.minimum((marks.depths * DEPTHS).astype(int), DEPTHS - 1)
    depths = []
    for band in range(DEPTHS):
        asked = (bands == band).sum(axis=1)
        right = (marks.forced.mean(axis=2) * (bands == band)).sum(axis=1)
        depths.append(right[asked > 0] / asked[asked > 0])

    return Figures(
        **more,
        accuracy=accuracy.mean(),
        exact=exact.mean(),
        bits=bits,
        by_letter=tuple(letter.mean() for letter in letters),
        by_depth=tuple(band.mean() if len(band) else None for band in depths),
        by_book=tuple(accuracy.round(6)),
        parallel=marks.rehearsed.mean() if running else None,
        intervals=Intervals(
            accuracy=interval(accuracy),
            exact=interval(exact),
            bits=(low, high),
            by_letter=tuple(map(interval, letters)),
            by_depth=tuple(interval(band) if len(band) else None for band in depths),
        ),
    )


def contrast(whole: Marks, lacking: Marks) -> Contrast:
    accuracy = lacking.free.mean(axis=(1, 2))
    added = (lacking.losses.astype(float) - whole.losses).mean(axis=(1, 2))
    return Contrast(
        accuracy=accuracy.mean(),
        interval=interval(accuracy),
        by_book=tuple(accuracy.round(6)),
        loss=lacking.losses.mean(),
        added_loss=added.mean(),
        added_loss_margin=Z * added.std() / math.sqrt(max(len(added) - 1, 1)),
    )
