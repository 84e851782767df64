"""Measure what a student showed of its insides against what the task knows. No verdict uses this.

A student's `observe` may return any of these, each (rows, time, ...):

    opened   (..., pages, 2)       the start and stop, in the book, of each page that was opened
    states   (..., width)          a hidden state
    gate     (...)                 how strongly each token was committed
    writes   (..., slots)          where it was written
    recall   (..., heads, slots)   where each recall head looked
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cogito.specs.results import Probes
from cogito.trial.score.predictions import Predictions

Array = NDArray[Any]
Seen = dict[str, Array]
Found = Iterator[tuple[str, float | dict[str, float]]]

MOST_STEPS = 8
FEWEST_ITEMS = 64  # on each side of a probe's split
RIDGE = 1.0
# The decay is fitted only where the AUC is this far above a half.
CLEAR = 0.02


def probes(predictions: Predictions, words: Sequence[str]) -> Probes:
    seen = predictions.seen
    found = dict(_traits(seen, predictions.free.mean(axis=2).ravel()))
    if {"opened", "start"} <= seen.keys():
        holds, letters = _right_page(seen), predictions.free.shape[2]
        found["right page opened"] = float(holds[:, -letters:].mean())
        # A reader may take in the rest of a fact early, and carry it in its own cache.
        found["right page opened by then"] = float((holds.cumsum(axis=1) > 0)[:, -letters:].mean())
    if {"states", "result"} <= seen.keys() and seen["result"].shape == seen["tokens"].shape:
        found |= _decay(seen)
    if {"gate", "writes", "recall"} <= seen.keys():
        found |= _slots(seen, words)
    return {name: x for name, x in found.items() if x != {} and x == x}  # which NaN is not


def _right_page(seen: Seen) -> Array:
    """(rows, time): where one opened page held the whole fact."""
    starts, stops = np.moveaxis(seen["opened"], -1, 0)
    holds = (starts <= seen["start"][:, None, None]) & (seen["stop"][:, None, None] <= stops)
    return holds.any(axis=-1)


def _traits(seen: Seen, right: Array) -> Found:
    if "depth" in seen and np.ptp(seen["depth"]):
        depths = seen["depth"]
        by_depth = {str(d): float(right[depths == d].mean()) for d in np.unique(depths)}
        yield "accuracy by depth", by_depth
    for name in ("depth", "distance"):
        if name in seen and np.ptp(seen[name]) and np.ptp(right):
            yield f"correlation with {name}", float(np.corrcoef(seen[name], right)[0, 1])


def auc(states: Array, labels: Array, books: Array) -> float:
    """A ridge probe for each label is fitted on even books, and its mean AUC taken on odd ones."""
    held, classes = books % 2 == 1, np.unique(labels)
    if min(held.sum(), (~held).sum()) < FEWEST_ITEMS:
        return np.nan
    x, wanted = np.pad(states, ((0, 0), (0, 1)), constant_values=1), labels[:, None] == classes
    x = x.astype(float)
    gram = x[~held].T @ x[~held] + RIDGE * np.eye(x.shape[1])
    scores = x[held] @ np.linalg.solve(gram, x[~held].T @ wanted[~held])
    areas = []
    for score, positive in zip(scores.T, wanted[held].T, strict=True):
        if 0 < positive.sum() < len(positive):
            others = np.sort(score[~positive])
            below = others.searchsorted(score[positive], "left")
            level = others.searchsorted(score[positive], "right")
            areas.append(np.mean(below + level) / 2 / len(others))
    return float(np.mean(areas)) if areas else np.nan


def _decay(seen: Seen) -> Found:
    """How well a result can be decoded some steps after it was made, and when it is needed."""
    rows, at = len(seen["result"]), seen["result"][0] >= 0
    states, results = seen["states"][:, at], seen["result"][:, at]
    books = np.broadcast_to(np.arange(rows)[:, None], seen["result"].shape)
    later, recalled = {}, {}
    for steps in range(min(MOST_STEPS + 1, results.shape[1])):
        made = results[:, : results.shape[1] - steps]
        flat = states[:, steps:].reshape(made.size, -1)
        later[steps] = auc(flat, made.ravel(), books[:, : made.shape[1]].ravel())
        waited = seen["waited"] == steps
        recalled[steps] = auc(seen["states"][waited], seen["needed"][waited], books[waited])
    for name, curve in (("later", later), ("at recall", recalled)):
        yield f"AUC {name}, by steps between", {str(k): x for k, x in curve.items() if x == x}
    clear = next((k for k, x in later.items() if not x > 0.5 + CLEAR), len(later))
    if clear >= 2:
        excess = np.array([later[k] for k in range(clear)]) - 0.5
        slope, start = np.polyfit(range(clear), np.log(excess), 1, w=excess)
        yield "AUC fit, 0.5 + a exp(-k steps)", {"a": float(np.exp(start)), "k": -float(slope)}


def _bits(shares: Array) -> Array:
    return -(shares * np.log2(shares.clip(1e-12))).sum(axis=-1)


def _slots(seen: Seen, words: Sequence[str]) -> Found:
    used = seen["writes"].sum(axis=1)
    yield "slot entropy, bits", float(_bits(used / used.sum(-1, keepdims=True).clip(1e-12)).mean())
    gate, recall = seen["gate"], seen["recall"]
    needed = seen["needed"] >= 0 if np.shape(seen.get("needed", ())) == gate.shape else ...
    yield "recall on its top slot", float(recall[needed].max(axis=-1).mean())
    yield "mean gate", float(gate.mean())
    if words:
        kinds = np.array(["value" if w.isdigit() else "name" if w.isalpha() else w for w in words])
        kinds = kinds[seen["tokens"]]
        yield "gate by token", {str(k): float(gate[kinds == k].mean()) for k in np.unique(kinds)}
