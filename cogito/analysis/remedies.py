"""What each diagnosis suggests changing, for the designs that have such an option."""

from collections.abc import Iterator
from typing import NamedTuple

from cogito.config.overrides import Changes, flat, vary
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.loop import Provisional

NOTE = "writer.tokens_per_note"


class Remedy(NamedTuple):
    design: Design
    changes: Changes
    hypothesis: str
    refuted_if: str


def _suggestions(kind: str, now: Changes) -> list[tuple[Changes, str]]:
    finer = {NOTE: now.get(NOTE, 0) // 2} if isinstance(now.get(NOTE), int) else {}
    reach = now.get("encoder.reach")
    wider = {"encoder.reach": 4 * reach} if isinstance(reach, int) else {}
    two_way = ({"encoder.kind": "two-way"}, "tokens may need to see their whole window")
    content = ({"address": "content"}, "an address by position may fade with distance")
    sparse = ({"read.kind": "top-k"}, "the other slots may dilute the best few")
    through_time = (
        {"training.kind": "through-time"},
        "it should train on the states that it meets",
    )
    filed = (
        {"address": "context", "latent": 24, "latent_value": 8},
        "a note that is filed under the words before it may be found more surely",
    )
    state = now.get("state_size")
    larger = ({"state_size": 2 * state} if isinstance(state, int) else {}, "its state may be full")
    hybrid = (
        {"mixer": "gated-deltanet + sliding-window"},
        "a window may keep what is recent exactly, and leave the state for the rest",
    )
    by_kind: dict[str, list[tuple[Changes, str]]] = {
        "wall": [
            (wider, "the writer may lose sight of the fact's start"),
            two_way,
            (finer, "one note may not hold the whole fact"),
        ],
        "keeps only what is marked": [
            ({"writer.kind": "tokens", "latent": 14}, "a narrow note for each token may keep more"),
            filed,
            larger,
            hybrid,
            (finer, "one note may not hold all of its tokens"),
        ],
        "gets letters, but few whole answers": [
            (finer, "one note may not hold all of its tokens"),
            filed,
            larger,
        ],
        "forgetting": [content, larger],
        "decline": [larger],
        "collapse": [content, sparse],
        "dilution": [sparse, content, filed],
        "no takeoff": [
            through_time,
            two_way,
            ({"writer.kind": "cells"}, "a note with a state of its own may be easier to learn"),
            *(
                ({"step_scale": now["step_scale"] * n}, "its steps may be too small")
                for n in (3, 9)
            ),
            *(
                ({"step_scale": now["step_scale"] / n}, "its steps may be too large")
                for n in (3, 9)
            ),
        ],
        "training gap": [through_time],
        "drift": [
            through_time,
            ({"period": None}, "a state that moves at every token may slip less"),
            ({"window": 2}, "with less to attend to, it must rely on its state"),
        ],
    }
    return by_kind.get(kind, [])


def _savings(now: Changes) -> Iterator[tuple[Changes, str]]:
    if isinstance(now.get(NOTE), int):
        yield {NOTE: 2 * now[NOTE]}, "half as many notes may do"
    if now.get("latent") and isinstance(bits := now.get("bits") or 8, int):
        yield {"bits": bits // 2}, "fewer bits for each number may do"
        yield {"read.kind": "clustered"}, "reading only the nearest notes may do"
    if isinstance(now.get("state_size"), int):
        yield {"state_size": now["state_size"] // 2}, "half of the state may do"


def remedies(design: Design, seen: Provisional) -> Iterator[Remedy]:
    """For its diagnoses in order, and then for its cost if its accuracy leaves room."""
    now = flat(design)
    ideas = [
        (changes, f"{o.kind.capitalize()} on {o.level}: {why}.", f"{o.level} is no better.")
        for o in seen.diagnosis
        for changes, why in _suggestions(o.kind, now)
    ]
    if seen.verdict in ("scale up", "promising") and not seen.failed:
        refuted_if = "A level fails, or accuracy falls by 2 points."
        ideas += [(x, f"Every level passes, so {why}.", refuted_if) for x, why in _savings(now)]
    for changes, hypothesis, refuted_if in ideas:
        if changes and all(key in now and now[key] != value for key, value in changes.items()):
            try:
                yield Remedy(vary(design, changes), changes, hypothesis, refuted_if)
            except InputError:  # past the option's range
                continue
