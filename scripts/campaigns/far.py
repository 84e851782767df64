"""The campaigns behind docs/results/beyond.md."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from campaigns.runner import Document, exam, points, side_by_side, sit, table, with_interval
from cogito.report import units
from cogito.specs.base import length_label

COLUMNS = ("student", "level", "tokens", "books", "seed", "accuracy", "exact", "right page")
COLUMNS_OF_COST = ("notes touched", "a book", "twin", "loss added by the twin")


def stretch(level: str, length: str, books: int) -> str:
    return f"--level {level} --from {length} --to {length} --books {books}"


def rows(name: str, found: Document) -> Iterator[list[object]]:
    for level in found["levels"]:
        for arm, results in level["arms"].items():
            for seed in results["seeds"]:
                twin, cost = seed["twin"], seed["cost"] or {}
                yield [
                    name if arm == "candidate" else arm,
                    level["name"],
                    length_label(level["length"]),
                    level["books"],
                    seed["seed"],
                    with_interval(seed),
                    points(seed["exact"]),
                    points((seed["probes"] or {}).get("right page opened")),
                    units.count(cost.get("notes_touched")),
                    units.duration(seed["seconds_per_book"] or 0),
                    points(twin and twin["accuracy"]),
                    f"{twin['added_loss']:.2f} ± {twin['added_loss_margin']:.2f}" if twin else "-",
                ]


def campaign(*studies: tuple[str, *tuple[str, ...]]) -> None:
    """Each study is a name, an exam, and any stretches."""
    done = zip(studies, side_by_side(sit, (study[1:] for study in studies)), strict=True)
    lines = (row for study, parts in done for part in parts for row in rows(study[0], part))
    table((*COLUMNS, *COLUMNS_OF_COST), lines)


def million() -> None:
    two, topk = "two-level", exam("cells-topk", "keyed-1m lookup-2k", more="--gate million")
    campaign(
        (two, exam(two)),
        ("cells-topk", topk, stretch("lookup-2k", "1M", 16)),
        *((two, exam(two, "lookup-1m", more=f"--first-seed {seed}")) for seed in (1, 2)),
    )
    indexed = exam("indexed", arms="", more="--gate million --seeds 1")
    campaign(
        (two, exam(two, "lookup-2k"), stretch("lookup-2k", "16M", 3)),
        ("indexed", indexed, f"{stretch('keyed', '16M', 4)} --questions 16 --arm candidate"),
    )


def hops() -> None:
    loop, plain = "read-loop", "--set read.waypoints=0"
    campaign(
        (loop, exam(loop)),
        (loop, exam(loop, "two-hops", "full-attention read-once no-memory")),
        *((loop, exam(loop, "two-hops", more=f"--first-seed {seed}")) for seed in (1, 2)),
        ("read-loop, no waypoints", exam(loop, "two-hops", more=plain)),
    )


def prose(corpus: Path) -> None:
    text = f"--gate prose --corpus {shlex.quote(str(corpus))}"
    campaign(*((name, exam(name, arms="", more=text)) for name in ("indexed", "cells-topk")))
