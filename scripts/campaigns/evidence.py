"""The campaign behind docs/results/evidence.md: what does the small exam predict?"""

import shlex
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Any

import yaml

import cogito
from campaigns import ranks
from campaigns.runner import Document, exam, side_by_side, table
from campaigns.runner import cogito as run
from cogito.analysis.frontier import crossing
from cogito.config.catalog import locate
from cogito.report import charts
from cogito.specs.results import Load

LAYERS = ("gated-deltanet", "deltanet", "mamba2", "retnet", "linear-attention", "hybrid")
DESIGNS = (*LAYERS, "sliding-window", "full-attention", "cells", "notes", "latent", "indexed")
ENLARGED = ("gated-deltanet", "mamba2", "sliding-window", "cells", "latent")
LARGER = {"name": "1m", "parameters": "1.1M", "width": 144, "heads": 2, "layers": 4}
LARGER |= {"encoder_width": 128, "window": 128, "step_scale": 0.7}
# The mean of six recall tasks at 1.3B parameters: table 4 of arXiv 2412.06464.
PUBLISHED = {"retnet": 22.9, "deltanet": 26.2, "mamba2": 29.8, "gated-deltanet": 30.6}
PUBLISHED |= {"full-attention": 37.0, "hybrid": 39.0}
TEXT = Path(__file__).with_name("text.yaml")


def _part_of(gate: str, name: str, levels: str, races: bool, **changes: Any) -> Path:
    """These levels of a shipped gate, with no baselines, so that any design may sit them."""
    whole = yaml.safe_load(locate("gate", gate).read_text())
    kept = [level for level in whole["levels"] if level["name"] in levels.split()]
    kept[0]["role"] = "basic"
    for level in (level for level in kept if "recipe" in level):
        level["recipe"]["races"] = races
    path = Path(f"{name}.yaml")
    path.write_text(
        yaml.safe_dump(whole | {"name": name, "levels": kept, "baselines": []} | changes)
    )
    return path


def _own(found: Document, level: str) -> Document:
    return next(x for x in found["levels"] if x["name"] == level)["arms"]["candidate"]


def _capacity(found: Document) -> float:
    loads = tuple(map(Load.model_validate, found["capacity"]["candidate"]["loads"]))
    return crossing(loads, found["levels"][0]["pass_line"])


def _mean(found: Document) -> float:
    return 100 * fmean(level["arms"]["candidate"]["accuracy"] for level in found["levels"])


def _measure(corpus: Path) -> dict[str, dict[str, float]]:
    small = _part_of("recall", "capacity", "quote", races=True)
    larger = _part_of("recall", "capacity-1m", "quote", races=False, sizes=[LARGER])
    first = _part_of("quick", "quick-1", "copy lookup keyed long long-x16", races=False)
    text = f"{shlex.quote(str(TEXT))} --corpus {shlex.quote(str(corpus))}"
    studies: dict[str, tuple[object, tuple[str, ...], Callable[[Document], float]]] = {
        "capacity": (small, DESIGNS, _capacity),
        "quoting": (text, DESIGNS, lambda x: 100 * _own(x, "quote")["accuracy"]),
        "far loss": (text, DESIGNS, lambda x: _own(x, "language")["text_loss"]["far"]),
        "capacity at 1.1M": (larger, ENLARGED, _capacity),
        "quick, version 1": (first, DESIGNS, _mean),
    }

    def command(design: str, gate: object) -> str:
        return exam(design, more=f"--gate {gate} --seeds 1")

    commands = {command(x, gate): None for gate, designs, _ in studies.values() for x in designs}
    found = dict(zip(commands, side_by_side(run, commands), strict=True))
    return {
        name: {design: figure(found[command(design, gate)]) for design in designs}
        for name, (gate, designs, figure) in studies.items()
    }


def main(corpus: Path) -> None:
    verdict = cogito.run_exam("gated-deltanet", gate="recall")
    Path("frontier.svg").write_bytes(next(charts.frontier(verdict)).svg)
    scores = _measure(corpus) | {"published": PUBLISHED}
    rows = ([x, *(f"{own[x]:.4g}" if x in own else "" for own in scores.values())] for x in DESIGNS)
    table(["design", *scores], rows)
    scores["far loss"] = {design: -loss for design, loss in scores["far loss"].items()}
    pairs = [(a, b) for a in ("capacity", "quick, version 1") for b in ("quoting", "far loss")]
    pairs += [("capacity", "capacity at 1.1M"), ("capacity", "published")]
    lines = []
    for first, second in pairs:
        both = scores[first], scores[second]
        swapped = "; ".join(f"{a} over {b}" for a, b in ranks.disagreements(*both))
        lines.append(
            [first, second, "{:.2f} ({:.2f} to {:.2f})".format(*ranks.agreement(*both)), swapped]
        )
    table(["small exam", "against", "rank correlation", "pairs that it has the wrong way"], lines)
