"""An exam's report, drawn for a terminal of 80 columns."""

from collections.abc import Iterator, Sequence

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from cogito.exam.dry_run import DryRun
from cogito.report import units
from cogito.report.console import hanging, table, verdict_text
from cogito.report.describe import (
    BITS,
    LOSS_HEADINGS,
    LOSS_TITLE,
    added_loss,
    contrasts,
    describe_probes,
    legend,
    loss_rows,
)
from cogito.report.document import ExamReport, LevelReport, SeedReport
from cogito.specs.base import length_label
from cogito.specs.gate import CANDIDATE
from cogito.specs.results import Try

BAR = 24
SHORT = {"full-attention": "full-attn", "uncompressed": "uncompr.", "written-state": "written"}


def summary(exam: ExamReport) -> Iterator[RenderableType]:
    seeds = ", ".join(map(str, exam.seeds))
    yield Text.assemble(
        (f"{exam.design} on {exam.gate}", "bold"),
        f" ({', '.join(exam.sizes)}; seed {seeds}; {units.duration(exam.seconds)}; exam {exam.id})",
    )
    yield ladder(exam, exam.levels)
    arms = (arm for level in exam.levels for arm in level.arms.values())
    if any(seed.reused for arm in arms for seed in arm.seeds):
        yield Text("* reused from an earlier exam, whose fingerprint was the same", style="dim")
    yield from (Text(note, style="dim") for note in legend(exam.levels))
    yield _candidate(exam)
    if not any(level.running for level in exam.levels) and any(
        x.arms[CANDIDATE].intervals for x in exam.levels
    ):
        yield Text(BITS, style="dim")
    yield _contrasts(exam)
    yield _losses(exam)
    yield ""
    yield Text.assemble(("Verdict: ", "bold"), verdict_text(exam.verdict, exam.provisional))
    yield hanging(*(("-", reason) for reason in exam.reasons))
    yield hanging(("Next:", exam.next_step))
    yield from _frontier(exam) if exam.frontier else _capacity(exam)
    yield from diagnosis(exam)


def _capacity(exam: ExamReport) -> Iterator[RenderableType]:
    if not exam.capacity:
        return
    loads = max((x.loads for x in exam.capacity.values()), key=len)
    first, last = (units.kept(load.bits) for load in (loads[0], loads[-1]))
    plot = f"accuracy, {first} to {last} bits"
    title = "Capacity: the most bits kept at the pass line, as the load doubles"
    grid = table("arm", ">bits", ">notebook", plot, title=title)
    for arm, found in exam.capacity.items():
        bars = Text("".join(units.bars([load.accuracy]) for load in found.loads), "cyan")
        size = units.size(found.notebook_bytes) if found.bits else "-"
        grid.add_row(arm, units.kept(found.bits, found.at_least), size, bars)
    yield grid


def _frontier(exam: ExamReport) -> Iterator[RenderableType]:
    title = "Capacity against state: the bits at which quoting falls to the pass line"
    grid = table(">state", "layer", ">bits", "", title=title)
    most = max(point.bits for point in exam.frontier) or 1
    for point in sorted(exam.frontier, key=lambda point: (point.state_bytes, point.bits)):
        own = point.arm == CANDIDATE
        name = Text(point.arm + " (best)" * point.best, "bold" if own else "")
        bar = Text("█" * round(BAR * point.bits / most), "yellow" if own else "cyan")
        grid.add_row(
            units.size(point.state_bytes), name, units.kept(point.bits, point.at_least), bar
        )
    yield grid
    if exam.skills:
        arms = (f">{name}" for name in (CANDIDATE, exam.skills[0].baseline))
        grid = table("skill", *arms, title="Skills, beside the best baseline")
        for skill in exam.skills:
            grid.add_row(skill.level, *map(units.percent, skill.accuracies))
        yield grid


def diagnosis(exam: ExamReport) -> Iterator[RenderableType]:
    if exam.diagnosis:
        yield Text("\nDiagnosis", style="bold")
    for finding in exam.diagnosis:
        where = finding.level + (f" at {finding.size}" if len(exam.sizes) > 1 else "")
        text = Text.assemble((f"{finding.kind.capitalize()} on {where}. ", "bold"), finding.text)
        if finding.bars:
            text.append(f"\n{units.bars(finding.bars)}", style="cyan").append(f" {finding.axis}")
        yield hanging(("-", text))


def details(exam: ExamReport) -> Iterator[RenderableType]:
    """What `show` adds: every trial and seed, the costs, and how to repeat the exam."""
    if exam.stretches:
        yield from stretched(exam, exam.stretches)
    yield _trials(exam)
    yield from _costs(exam)
    yield from probes(exam, (*exam.levels, *exam.stretches))
    hardware = exam.hardware
    yield ""
    yield hanging(
        ("Started:", f"{exam.created.astimezone():%Y-%m-%d %H:%M}"),
        ("Machine:", f"{hardware.name}, {hardware.precision}, torch {hardware.torch}"),
        ("Design:", exam.design_fingerprint),
        ("Gate:", exam.gate_fingerprint),
    )
    yield Text(f"Repeat:  {exam.command}", no_wrap=True)


def _accuracy(arm: SeedReport) -> str:
    if arm.accuracy is None or not arm.intervals:
        return arm.outcome
    return units.with_interval(arm.accuracy, arm.intervals.accuracy) + ("*" if arm.reused else " ")


def _scores(arm: SeedReport) -> tuple[str, str]:
    return _accuracy(arm), units.percent(arm.exact).rstrip("%")


def _selection(tried: Try) -> str:
    ending = "stopped" if tried.stopped else "diverged"
    return ending if tried.selection is None else units.percent(tried.selection)


def _standing(level: LevelReport) -> Text:
    return Text(level.result, "yellow" if not level.counts else "green" if level.passed else "red")


def ladder(exam: ExamReport, levels: Sequence[LevelReport]) -> Table:
    title = "Answer letters that are right when decoded freely, in %"
    headings = (f">{SHORT.get(arm, arm)}" for arm in exam.arms)
    grid = table("level", ">pass", *headings, "", title=title)
    for level in levels:
        arms = [level.arms[arm] for arm in exam.arms]
        scores = (_points(x.accuracy, x.reused) if x.intervals else x.outcome for x in arms)
        grid.add_row(exam.label(level), _points(level.accuracy_line), *scores, _standing(level))
        if any(arm.intervals for arm in arms):
            spans = (f"{units.span(x.intervals.accuracy)} " if x.intervals else "" for x in arms)
            grid.add_row("  95% interval", "", *spans, style="dim")
            grid.add_row("  whole answers", "", *(_points(x.exact) for x in arms), style="dim")
    return grid


def _points(share: float | None, reused: bool = False) -> str:
    return units.percent(share).rstrip("%") + ("*" if reused else " ")


def _candidate(exam: ExamReport) -> Table:
    several = len(exam.seeds) > 1
    running = any(level.running for level in exam.levels)
    last = ">parallel" if running else ">shortcut"
    headings = ["level", ">tokens", ">floor", ">exact", ">bits", ">prize", last]
    grid = table(*headings, *["seeds"] * several, title="The candidate")
    for level in exam.levels:
        arm = level.arms[CANDIDATE]
        if arm.intervals and arm.exact is not None and arm.bits is not None:
            seeds = " ".join(
                "-" if s.accuracy is None else f"{100 * s.accuracy:.0f}" for s in arm.seeds
            )
            grid.add_row(
                exam.label(level),
                length_label(level.length),
                f"{100 * level.floor:.1f}",
                units.with_interval(arm.exact, arm.intervals.exact),
                "{:.1f} ({:.0f}-{:.0f})".format(arm.bits, *arm.intervals.bits),
                f"{level.prize_bits:.3g}",
                units.percent(arm.parallel).rstrip("%") if running else f"{level.floor_bits:.1f}",
                *[seeds] * several,
            )
    return grid


def _contrasts(exam: ExamReport) -> Table:
    headings = ("level", "with the", ">accuracy", ">loss a letter", ">of which added")
    grid = table(*headings, title="The candidate, with something taken away")
    for level in exam.levels:
        for label, found in contrasts(level.arms[CANDIDATE]):
            accuracy = units.with_interval(found.accuracy, found.interval)
            grid.add_row(exam.label(level), label, accuracy, f"{found.loss:.2f}", added_loss(found))
    return grid


def _losses(exam: ExamReport) -> Table:
    grid = table(*LOSS_HEADINGS[:2], *(f">{x}" for x in LOSS_HEADINGS[2:]), title=LOSS_TITLE)
    for row in loss_rows(exam):
        grid.add_row(*row)
    return grid


def probes(exam: ExamReport, levels: Sequence[LevelReport]) -> Iterator[RenderableType]:
    for level in levels:
        if rows := list(describe_probes(level, level.arms[CANDIDATE])):
            yield Text(f"\nProbes of the candidate on {exam.label(level)}", style="bold")
            yield hanging(*((f"{name}:", text) for name, text in rows))


def _trials(exam: ExamReport) -> Table:
    headings = ("level", "arm", ">seed", ">accuracy", ">exact", "tries")
    grid = table(
        *headings,
        title="Trials. A try has its step scale, selection score, steps (+ if extended) and time",
    )
    for level in exam.levels:
        for name, arm in (level.arms | level.baselines).items():
            for seed in arm.seeds:
                tries = [
                    f"{'>' if index == seed.chosen_try else ' '}"
                    f"x{t.step_scale:.2g} {_selection(t)} "
                    f"{t.steps}{'+' * t.extended} {t.seconds:,.0f}s"
                    for index, t in enumerate(seed.tries)
                ]
                notes = [f" weights of {level.weights_of}"] if level.weights_of else tries
                text = "\n".join(filter(None, [*notes, seed.detail]))
                grid.add_row(
                    exam.label(level), SHORT.get(name, name), str(seed.seed), *_scores(seed), text
                )
    return grid


def _costs(exam: ExamReport) -> Iterator[Table]:
    for size in exam.sizes:
        measured = [x for x in exam.levels if x.size == size and x.arms[CANDIDATE].cost]
        if level := max(measured, key=lambda level: level.length, default=None):
            title = f"Cost of a book of {length_label(level.length)} tokens, at {size}"
            headings = (">parameters", ">notebook", ">a token", ">read ops", ">a token")
            grid = table("arm", *headings, title=title)
            for name, arm in level.arms.items():
                if arm.cost:
                    grid.add_row(
                        name,
                        f"{arm.parameters:,}",
                        units.size(arm.cost.notebook_bytes),
                        units.size(arm.cost.bytes_per_token),
                        units.count(arm.cost.read_operations),
                        units.count(arm.cost.operations_per_token),
                    )
            yield grid


def stretched(exam: ExamReport, levels: Sequence[LevelReport]) -> Iterator[Table]:
    for name in exam.arms:
        headings = (
            ">seed",
            ">books",
            ">accuracy",
            ">exact",
            ">forced",
            "by depth",
            ">a book",
            ">peak",
        )
        grid = table("level", *headings, title=f"Stretched: {name}")
        for level in levels:
            for seed in level.arms[name].seeds:
                row = [exam.label(level), str(seed.seed), str(seed.books or ""), *_scores(seed)]
                if seed.by_letter and seed.by_depth and seed.cost:
                    row += [
                        f"{100 * sum(seed.by_letter) / len(seed.by_letter):.1f}",
                        "".join(units.bars([depth])[0] * 2 for depth in seed.by_depth),
                        units.duration(seed.seconds_per_book or 0),
                        units.size(seed.cost.peak_bytes),
                    ]
                grid.add_row(*row)
                if seed.accuracy is not None and seed.intervals and seed.intervals.questions:
                    within = units.with_interval(seed.accuracy, seed.intervals.questions) + " "
                    asked = str((seed.books or 0) * level.questions)
                    grid.add_row("  questions", "", asked, within, style="dim")
        yield grid


def dry_run(forecast: DryRun) -> Iterator[RenderableType]:
    grid = table("level", "size", ">seed", "arm", ">steps", ">time", ">memory")
    for trial in forecast.trials:
        cost = [units.duration(trial.seconds), units.size(trial.peak_bytes)]
        place = (trial.level, trial.size, str(trial.seed), trial.arm, str(trial.steps or "-"))
        grid.add_row(*place, *(["stored"] if trial.stored else cost))
    yield grid
    stored = sum(trial.stored for trial in forecast.trials)
    yield (
        f"\n{len(forecast.trials)} trials, of which {stored} are stored. The rest take about "
        f"{units.duration(forecast.seconds)} on {units.several(forecast.workers, 'worker')} "
        f"({forecast.hardware.name}), with {units.size(forecast.peak_bytes)} of tensors in the "
        "largest. That assumes one try each, for its whole budget: an arm that learns stops "
        "sooner, one that fails tries again, and `scale up` takes a second seed."
    )
