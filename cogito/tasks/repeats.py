"""Find the runs of tokens that occur more than once."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# In bytes. A shorter repeat is a turn of phrase, and is part of what the text is like.
SHORTEST_REPEAT = 100
# Repeats are found by windows of this many bytes. A large text has only a sample of them looked
# at, chosen by their content, so that both copies of a passage have the same ones.
WINDOW, MOST_WINDOWS = 48, 2**23
BLOCK = 2**20


def run_hashes(tokens: NDArray[np.integer], size: int) -> NDArray[np.uint64]:
    """Of the run of this size that starts at each place along the last axis."""
    wide, runs = tokens.astype(np.uint64), tokens.shape[-1] - size + 1
    hashes = np.zeros((*tokens.shape[:-1], runs), np.uint64)
    for offset in range(size):
        hashes += wide[..., offset : offset + runs]
        hashes *= MULTIPLIER
    return hashes


def drop_repeats(text: bytearray) -> None:
    """Keep only the first copy of each passage, which then lies in only one stream."""
    if len(text) <= SHORTEST_REPEAT:
        return
    (later, earlier), kept, start, done = _repeated_windows(text), 0, 0, 0
    spans, index = [], 0
    while index < len(later):
        at, twin = int(later[index]), int(earlier[index])
        first = at - _agreeing(text, at, twin, -min(at - done, twin))
        stop = at + _agreeing(text, at, twin, len(text) - at)
        index = max(index + 1, int(later.searchsorted(np.int32(stop - WINDOW), "right")))
        if stop - first >= SHORTEST_REPEAT:
            # Whole characters go, and of the spaces on both sides one stays.
            while text[first] & 0xC0 == 0x80:
                first += 1
            while stop < len(text) and text[stop] & 0xC0 == 0x80:
                stop -= 1
            first -= first > done and text[first - 1] == 32 and text[stop : stop + 1].strip() == b""
            stop -= text[first] == text[stop - 1] == 32 and stop < len(text)
            spans.append((first, done := stop))
            index = max(index, int(later.searchsorted(np.int32(stop))))
    with memoryview(text) as view:
        for first, stop in (*spans, (len(text), 0)):
            view[kept : kept + first - start] = view[start:first]
            kept, start = kept + first - start, stop
    del text[kept:]


def _repeated_windows(text: bytearray) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """In order, the places of windows that occurred before, and where each last did."""
    words: NDArray[Any] = np.ndarray(len(text) - 7, np.uint64, text, strides=1)
    count, share = len(text) - WINDOW + 1, min(1, MOST_WINDOWS / len(text))
    sampled, found = np.uint64((2**64 - 1) // round(1 / share)), []
    for start in range(0, count, BLOCK):
        block = words[start : min(start + BLOCK, count)]
        places = start + np.flatnonzero(block * MULTIPLIER <= sampled)
        hashes = np.zeros(len(places), np.uint64)
        for offset in range(0, WINDOW, 8):
            hashes = ((hashes >> np.uint64(29)) ^ hashes ^ words[places + offset]) * MULTIPLIER
        # The place takes the low bits, so one sort groups the copies and puts them in order.
        found.append(hashes >> np.uint64(29) << np.uint64(29) | places.astype(np.uint64))
    keys = np.concatenate(found)
    del found
    keys.sort()
    again = np.flatnonzero((keys[1:] ^ keys[:-1]) < 2**29)
    later, earlier = ((keys[again + n] & np.uint64(2**29 - 1)).astype(np.int32) for n in (1, 0))
    order = later.argsort()
    return later[order], earlier[order]


def _agreeing(text: bytearray, a: int, b: int, most: int) -> int:
    """How many bytes are the same from these two places on, or before them if `most` is below 0."""
    same, step, limit = 0, 64, abs(most)
    while step and same < limit:
        size = min(step, limit - same)
        at = same if most > 0 else -same - size
        if text[a + at : a + at + size] == text[b + at : b + at + size]:
            same, step = same + size, min(2 * step, BLOCK)
        else:
            step = size // 2
    return same
