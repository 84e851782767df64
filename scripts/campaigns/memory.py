"""The campaign behind docs/results/memory.md."""

from dataclasses import dataclass
from statistics import fmean

import matplotlib
from matplotlib.figure import Figure

from campaigns.runner import Document, exam, points, side_by_side, sit, table, with_interval
from cogito.report import units
from cogito.report.charts import STYLE
from cogito.specs.base import length_label

# A score this near its pass line is close, and earns two more seeds.
CLOSE = 0.05


@dataclass(frozen=True)
class Study:
    design: str
    levels: str
    seed: int = 0
    arm: str = "candidate"
    stretches: tuple[str, ...] = ()  # each is the arguments of one `cogito stretch`

    @property
    def name(self) -> str:
        return self.design if self.arm == "candidate" else self.arm


FROM_512 = "--level long --to 32K"
FROM_2K = "--level long-2k --from 64K --to 128K"
STUDIES = [
    Study("cells-topk", "long-2k", stretches=("--level long-2k --from 128K --to 1M",)),
    Study("cells", "far-copy long-2k chain-cold chain-long",
          stretches=(FROM_512, FROM_2K, "--level chain-long --to 16K")),
    Study("cells", "long far-copy chain-cold chain-long", arm="full-attention",
          stretches=("--level long --to 4K", "--level chain-long --to 4K")),
    Study("averaged", "far-copy long"),
    Study("cells", "long-2k", 1, stretches=(FROM_2K,)),
    Study("cells-topk", "long-2k", 1, stretches=("--level long-2k --from 128K --to 128K",)),
    Study("notes-wide", "long", stretches=(FROM_512,)),
    Study("cells-positional", "long", stretches=(FROM_512,)),
    Study("notes", "long"),
    Study("cells-coarse", "long"),
    Study("cells-bixt", "lookup"),
    Study("averaged-8", "lookup"),
    Study("averaged-reconstruct", "lookup"),
    Study("averaged-anchored", "lookup"),
    Study("cells", "far-copy long", arm="uncompressed"),
    Study("cells", "chain-cold", arm="no-memory"),
]  # fmt: skip


def run(study: Study) -> list[Document]:
    more = f"--gate article --first-seed {study.seed}"
    found = sit([exam(study.design, study.levels, study.arm, more), *study.stretches])
    return [level for document in found for level in document["levels"]]


def follow_ups(study: Study, levels: list[Document]) -> list[Study]:
    """More seeds on the levels that a study is about, where its score is close."""
    close = [
        level["name"]
        for level in levels
        if level["name"] in study.levels.split()
        if abs((level["arms"][study.arm]["accuracy"] or 0) - level["pass_line"]) < CLOSE
    ]
    seeds = (1, 2) if close and study.seed == 0 else ()
    return [Study(study.design, " ".join(close), seed, study.arm) for seed in seeds]


def row(study: Study, level: Document) -> list[object]:
    arm = level["arms"][study.arm]
    cells = [study.name, level["name"], length_label(level["length"]), study.seed, level["books"]]
    if arm["outcome"] != "finished":
        return [*cells, arm["outcome"]]
    return [
        *cells,
        with_interval(arm),
        points(fmean(arm["by_letter"])),
        f"{arm['bits']:.1f}",
        units.bars(arm["by_letter"]),
        units.duration(arm["seconds_per_book"]),
        units.size(arm["cost"]["notebook_bytes"]),
        units.size(arm["cost"]["peak_bytes"]),
    ]


def draw(results: dict[Study, list[Document]], path: str) -> None:
    """Accuracy by length, for the students that were trained on 512 tokens and then stretched."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(6.4, 3.2), layout="constrained")
        axes = figure.add_subplot()
        for study, levels in results.items():
            shown = [x for x in levels if x["name"].partition("@")[0] == "long"]
            if len(shown) > 1:
                lengths, arms = [x["length"] for x in shown], [x["arms"][study.arm] for x in shown]
                lows, highs = zip(*(arm["intervals"]["accuracy"] for arm in arms), strict=True)
                axes.plot(lengths, [arm["accuracy"] for arm in arms], "o-", label=study.name)
                axes.fill_between(lengths, lows, highs, alpha=0.12)
        axes.axhline(0.25, color="grey", linestyle=":", label="chance")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda tokens, _: length_label(round(tokens)))
        axes.yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
        axes.set(xlabel="tokens in the book (trained on 512)", ylabel="free-running accuracy")
        axes.set_ylim(0, 1.03)
        axes.legend(frameon=False, loc="center left")
        figure.savefig(path, metadata={"Date": None})


def main() -> None:
    results = dict(zip(STUDIES, side_by_side(run, STUDIES), strict=True))
    more = [extra for study in STUDIES for extra in follow_ups(study, results[study])]
    results |= dict(zip(more, side_by_side(run, more), strict=True))
    draw(results, "length.svg")
    columns = "design,level,tokens,seed,books,free,forced,bits,by letter,a book,notebook,peak"
    ordered = sorted(results, key=lambda study: (study.name, study.seed))
    table(columns.split(","), (row(study, level) for study in ordered for level in results[study]))
