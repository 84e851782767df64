"""Turn marked answers into figures, each with a 95% interval over books."""

import math
from typing import Any

import numpy as np

from cogito.specs.results import Contrast, Figures, Intervals, TextLoss
from cogito.stats import Z, ratio, share_interval, standard_error
from cogito.trial.score.predictions import Predictions

DEPTHS = 5
MOST_PLACES = 1024  # in by_letter. A longer answer's neighbours are averaged.


def figures(
    predictions: Predictions, prize_bits: float, running: bool = False, **more: Any
) -> Figures:
    """A running task's prize is for one label, and any other's for the whole answer."""
    accuracy, answers = predictions.free.mean(axis=(1, 2)), predictions.free.mean(axis=2)
    exact = predictions.free.all(axis=2).mean(axis=1)
    places = predictions.forced.mean(axis=1).T
    letters = [x.mean(axis=0) for x in np.array_split(places, min(len(places), MOST_PLACES))]

    lost = predictions.losses.astype(float).sum(axis=2).mean(axis=1) / math.log(2)
    lost /= len(places) if running else 1
    bits, margin = prize_bits - lost.mean(), Z * standard_error(lost)
    low, bits, high = np.clip([bits - margin, bits, bits + margin], 0, prize_bits)

    bands = np.minimum((predictions.depths * DEPTHS).astype(int), DEPTHS - 1)
    depths = []
    for band in range(DEPTHS):
        asked = (bands == band).sum(axis=1)
        right = (predictions.forced.mean(axis=2) * (bands == band)).sum(axis=1)
        depths.append(right[asked > 0] / asked[asked > 0])

    return Figures(
        **more,
        accuracy=accuracy.mean(),
        exact=exact.mean(),
        bits=bits,
        by_letter=tuple(letter.mean() for letter in letters),
        by_depth=tuple(band.mean() if len(band) else None for band in depths),
        by_book=tuple(accuracy.round(6)),
        parallel=predictions.rehearsed.mean() if running else None,
        intervals=Intervals(
            accuracy=share_interval(accuracy),
            exact=share_interval(exact),
            bits=(low, high),
            by_letter=tuple(map(share_interval, letters)),
            by_depth=tuple(share_interval(band) if len(band) else None for band in depths),
            questions=share_interval(answers.ravel()) if answers.shape[1] > 1 else None,
        ),
    )


def text_loss(predictions: Predictions, bytes_a_token: float) -> TextLoss | None:
    """None if no token's evidence was far."""
    bits = predictions.losses.astype(float)[:, 0] / math.log(2) / bytes_a_token
    if not (far := predictions.seen["far"]).any():
        return None
    overall = ratio(bits.mean(axis=1), [1] * len(bits))
    distant = ratio((bits * far).sum(axis=1), far.sum(axis=1).tolist())
    return TextLoss(
        overall=overall[0],
        overall_margin=overall[1],
        far=distant[0],
        far_margin=distant[1],
        far_tokens=far.sum(),
    )


def contrast(whole: Predictions, lacking: Predictions) -> Contrast:
    accuracy = lacking.free.mean(axis=(1, 2))
    added = (lacking.losses.astype(float) - whole.losses).mean(axis=(1, 2))
    return Contrast(
        accuracy=accuracy.mean(),
        interval=share_interval(accuracy),
        by_book=tuple(accuracy.round(6)),
        loss=lacking.losses.mean(),
        added_loss=added.mean(),
        added_loss_margin=Z * standard_error(added),
    )
