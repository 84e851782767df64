"""What was taken away from a student, and what probes saw inside it, in words."""

from collections.abc import Iterator

from cogito.report import units
from cogito.report.document import LevelReport, SeedReport
from cogito.specs.results import Contrast

LACKING = {"twin": "evidence removed", "ablated": "mechanism zeroed"}


def contrasts(seed: SeedReport) -> Iterator[tuple[str, Contrast]]:
    return ((label, found) for key, label in LACKING.items() if (found := getattr(seed, key)))


def added_loss(found: Contrast) -> str:
    return f"{found.added_loss:+z.2f}±{found.added_loss_margin:.2f}"


def describe_probes(level: LevelReport, seed: SeedReport) -> Iterator[tuple[str, str]]:
    """A level that scores another's weights would repeat its curves, so it gives only numbers."""
    for name, value in (seed.probes or {}).items():
        if not isinstance(value, dict):
            yield name, f"{value:.2f}"
        elif not level.weights_of:
            yield name, ", ".join(f"{label}: {x:.2f}" for label, x in value.items())
    if seed.cost and seed.cost.notes_touched and "right page opened" in (seed.probes or ()):
        touched = seed.cost.notes_touched
        rate = f"one for {level.length / touched:.3g} book tokens"
        yield "notes touched", f"{units.count(touched)} for each answer token, or {rate}"
