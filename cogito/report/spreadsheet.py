"""Exams as a flat table: a row for each arm, level, size and seed."""

import csv
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any

from cogito.report.document import ExamReport
from cogito.specs.results import Cost, Extras

EXAM: tuple[str, ...] = (
    "id",
    "created",
    "design",
    "design_fingerprint",
    "gate",
    "gate_fingerprint",
)
EXAM += (
    "stream",
    "verdict",
)
LEVEL = ("size", "role", "length", "books", "prize_bits", "floor", "pass_line", "counts", "passed")
SEED = ("seed", "outcome", "reused", "parameters", "seconds_per_book", *Extras.numbers())
DESIGN = ("variant", "options", "step_scale")
FIGURES = ("accuracy", "exact", "bits")
BOUNDS = tuple(f"{figure}_{end}" for figure in FIGURES for end in ("low", "high"))
COLUMNS = (
    *EXAM,
    "level",
    *LEVEL,
    "arm",
    *SEED,
    *FIGURES,
    *BOUNDS,
    *Cost.model_fields,
    "detail",
    *DESIGN,
)


def write_csv(
    exams: Iterable[ExamReport], names: Mapping[tuple[str, str], str], file: IO[str]
) -> None:
    """`names` sets apart the designs that share a name, by name and fingerprint."""
    writer = csv.DictWriter(file, COLUMNS)
    writer.writeheader()
    for exam in exams:
        variant = names.get((exam.design, exam.design_fingerprint), exam.design)
        options = json.dumps(exam.options, ensure_ascii=False)
        design = dict(zip(DESIGN, (variant, options, exam.step_scale), strict=True))
        writer.writerows({k: _inert(v) for k, v in (row | design).items()} for row in _rows(exam))


def _rows(exam: ExamReport) -> Iterator[dict[str, Any]]:
    heading = exam.model_dump(include=set(EXAM), mode="json")
    for level in (*exam.levels, *exam.stretches):
        for arm, results in (level.arms | level.baselines).items():
            for seed in results.seeds:
                row = heading | {"level": level.name, "arm": arm} | dict(seed.cost or {})
                row |= level.model_dump(include=set(LEVEL))
                row |= seed.model_dump(include={*SEED, *FIGURES, "detail"})
                if seed.intervals:
                    row["books"] = seed.books
                    ends = [end for name in FIGURES for end in getattr(seed.intervals, name)]
                    row |= dict(zip(BOUNDS, ends, strict=True))
                yield row


def _inert(value: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if formula else value
