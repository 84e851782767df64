"""The rules beyond passing levels. Each passes, fails or lacks evidence, and says why."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean
from typing import Literal, NamedTuple

from cogito.analysis.frontier import SKILL_LOSS, Frontier
from cogito.analysis.results import Evidence, LevelResults
from cogito.specs.base import length_label
from cogito.specs.gate import CANDIDATE, NO_MEMORY, UNCOMPRESSED
from cogito.specs.results import LEAST_LEAD, Cost, Gap
from cogito.stats import BySeed, paired, standard_error

LEAST_ROOM = 0.05  # above a baseline


class Ruling(NamedTuple):
    status: Literal["passes", "fails", "lacks evidence"]
    reason: str
    mend: str = ""


class Rule(ABC):
    """Every subclass is applied to every exam. One that gives no ruling holds."""

    @abstractmethod
    def rulings(self, evidence: Evidence) -> Iterator[Ruling]: ...


def all_rulings(evidence: Evidence, but: type[Rule] | None = None) -> list[Ruling]:
    rules = (cls() for cls in Rule.__subclasses__() if cls is not but)
    return [ruling for rule in rules for ruling in rule.rulings(evidence)]


class Seeds(Rule):
    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        alone = [row for row in evidence.gating if row.passes(CANDIDATE) == 1]
        request = evidence.exam.request
        # Without its skills an exam is given no second seed, and that is not what it lacks first.
        if request.spare_seeds and alone and (request.whole or not evidence.gate.baselines):
            row = max(alone, key=lambda row: len(row.results(CANDIDATE)))
            yield Ruling(
                "lacks evidence",
                f"Only one seed has passed {row.label}: {row.described(CANDIDATE)}.",
                "`scale up` needs two. `cogito show` says what became of the others.",
            )
        elif alone and evidence.seeds == 1:
            yield Ruling("passes", "It sat one seed, so this may be luck.")
        if evidence.seeds < (needed := evidence.gate.seeds):
            yield Ruling(
                "lacks evidence",
                f"The gate requires {needed} seeds, and this exam has {evidence.seeds}.",
                f"Run it with --seeds {needed}. Finished trials are reused.",
            )


class Parameters(Rule):
    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        own = [result for result in evidence.exam.results if result.key.arm == CANDIDATE]
        for size, fit in {r.key.size: r.trial.fit for r in own if r.trial.fit}.items():
            if miss := evidence.exam.request.budget_miss(size, fit):
                mend = "Size the layers from shape.width and shape.hidden, so they can be fitted."
                yield Ruling("fails", f"{CANDIDATE} {miss}.", mend)


class Learned(Rule):
    """No level is passed by the weights as they are initialised."""

    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        for row in evidence.rows:
            scores = [r.trial.untrained for r in row.results(CANDIDATE) if r.trial.untrained]
            if row.audit and not row.level.weights_of and max(scores or [0]) >= row.audit.pass_line:
                yield Ruling(
                    "fails",
                    f"It scores {max(scores):.1%} on {row.label} with no training, so it is wired "
                    "for the task and has not learned it.",
                    "Remove what the student knows of the task, and let training find it.",
                )
                return


class Growth(Rule):
    """No level is lower at a larger size by more than this many standard errors."""

    errors = 3

    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        for level in (level for level in evidence.gate.levels if level.gates):
            for small, large in pairwise(evidence.row(x.name, level) for x in evidence.sizes):
                if (a := small.figures()) and (b := large.figures()):
                    error = math.hypot(standard_error(a.by_book), standard_error(b.by_book))
                    if a.accuracy - b.accuracy > max(self.errors * error, LEAST_LEAD):
                        yield Ruling(
                            "fails",
                            f"{level.name} falls from {a.accuracy:.1%} at {small.size} to "
                            f"{b.accuracy:.1%} at {large.size}.",
                            f"Find out why {large.size} does worse. Try another step_scale first.",
                        )


class Shares(NamedTuple):
    """The candidate's cost for each book token, as a share of uncompressed's."""

    bytes: float
    operations: float
    holds_book: bool


def shares(row: LevelResults) -> Shares | None:
    """The worst seed's. None until all three arms that it needs have been measured."""

    def costs(arm: str) -> list[Cost]:
        return [r.score.cost for r in row.results(arm) if r.score and r.score.cost]

    candidate, uncompressed, empty = costs(CANDIDATE), costs(UNCOMPRESSED), costs(NO_MEMORY)
    if not (candidate and uncompressed and empty):
        return None
    # A notebook padded to a fixed size adds nothing for each token, so its whole cost counts too,
    # less the operations of a reader with no notebook.
    length, idle, unit = row.level.length, empty[0].read_operations, uncompressed[0]
    size = max(max(c.bytes_per_token, c.notebook_bytes / length) for c in candidate)
    work = max(max(c.operations_per_token, (c.read_operations - idle) / length) for c in candidate)
    if min(unit.bytes_per_token, unit.operations_per_token) <= 0:
        return None
    raw = any(cost.holds_book for cost in candidate)
    return Shares(size / unit.bytes_per_token, work / unit.operations_per_token, raw)


class Compression(Rule):
    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        if limit := evidence.gate.rules.cost_limit:
            for size in evidence.sizes:
                for level in evidence.gate.costed:
                    yield from self._on(evidence.row(size.name, level), limit)

    def _on(self, row: LevelResults, limit: float) -> Iterator[Ruling]:
        where = f"on {row.label} ({length_label(row.level.length)} tokens)"
        if not (found := shares(row)):
            if not row.missing:
                yield Ruling(
                    "lacks evidence",
                    f"Costs on {row.label} could not be compared with uncompressed's.",
                    "Check that the uncompressed control trains, and that its notebook grows.",
                )
            return
        if found.holds_book:
            yield Ruling(
                "fails",
                f"The notebook holds the book's raw tokens {where}, so it compresses nothing.",
                "Write notes that stand for several tokens each, and keep no copy of the book.",
            )
        for what, share, mend in (
            ("notebook's bytes", found.bytes, "Write fewer or narrower notes."),
            ("read's operations", found.operations, "Move work from `read` to `write`."),
        ):
            if share > limit:
                over = f"{share:.0%} of uncompressed's {where}, and the limit is {limit:.0%}"
                yield Ruling("fails", f"The {what} are {over}.", mend)
        if row.size == row.evidence.sizes[-1].name:
            which = f" on {row.level.name}" * (len(row.evidence.gate.costed) > 1)
            yield Ruling(
                "passes",
                f"Each book token{which} costs {found.bytes:.0%} of uncompressed's notebook bytes "
                f"and {found.operations:.0%} of its read operations.",
            )


def _against_baseline(evidence: Evidence, size: str) -> list[tuple[BySeed, BySeed]]:
    if not (baseline := evidence.gate.rules.baseline):
        return []
    capped = evidence.exam.request.capped
    rows = [row for row in evidence.gating if row.size == size and not capped(row.level, baseline)]
    return [(row.scored(baseline), row.scored(CANDIDATE)) for row in rows]


def lead(evidence: Evidence, size: str) -> Gap | None:
    """The candidate's lead over the baseline, across the gating levels. None until all are in."""
    return paired(_against_baseline(evidence, size))


def at_ceiling(evidence: Evidence, size: str) -> float | None:
    """The baseline's mean accuracy on those levels, if it is too near 100% to be beaten."""
    levels = [theirs for theirs, _ in _against_baseline(evidence, size)]
    if not (levels and all(levels)):
        return None
    mean = fmean(fmean(x.accuracy for x in level.values()) for level in levels)
    return mean if mean > 1 - LEAST_ROOM else None


class Baseline(Rule):
    """The candidate beats a baseline that has trained, and does so by its mechanism."""

    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        if not (baseline := evidence.gate.rules.baseline):
            return
        mend = f"Show that the mechanism helps, on levels that {baseline} cannot pass."
        for size in (size.name for size in evidence.sizes):
            scored = (row.scored(CANDIDATE) for row in evidence.gating if row.size == size)
            loss = paired([({s: f.ablated for s, f in x.items() if f.ablated}, x) for x in scored])
            if not (gap := lead(evidence, size)):
                check = f"Check that {baseline} is scored on every gating level."
                reason = f"At {size} it could not be paired with {baseline}."
                yield Ruling("lacks evidence", reason, check)
            elif not gap.wins and (score := at_ceiling(evidence, size)):
                reason = f"At {size} {baseline} scores {score:.1%}, which leaves no room for a lead"
                yield Ruling("lacks evidence", f"{reason}: the candidate's is {gap}.", mend)
            elif not gap.wins:
                reason = f"it has no paired win over {baseline}: {gap} on the gating levels"
                yield Ruling("fails", f"At {size} {reason}.", mend)
            elif loss and not loss.wins:
                reason = f"its lead over {baseline} is not owed to its mechanism"
                yield Ruling("fails", f"At {size} {reason}: zeroed, it loses {loss}.", mend)
            elif size == evidence.sizes[-1].name:
                yield Ruling("passes", f"It leads {baseline} by {gap}, and no-memory is at chance.")
        for row in (row for row in evidence.gating if row.level.role == "basic"):
            if row.standing(baseline) in ("failed", "tied", "unconfirmed"):
                yield Ruling(
                    "lacks evidence",
                    f"{baseline} did not pass the basic level {row.label}, with "
                    f"{row.described(baseline)}, so a lead over it shows nothing.",
                    f"Give {row.trained.level.name} a larger budget in the gate.",
                )


class EqualState(Rule):
    """On every seed it keeps more than the best baseline with as much state. It loses no skill."""

    def rulings(self, evidence: Evidence) -> Iterator[Ruling]:
        if not evidence.gate.baselines:
            return
        again = "Run the whole gate. Finished trials are reused."
        if not ((frontier := Frontier.of(evidence)) and (best := frontier.best)):
            yield Ruling("lacks evidence", "Not every baseline's capacity is known.", again)
            return
        results = frontier.row.decided(CANDIDATE)
        if any(r.score and r.score.cost and r.score.cost.holds_book for r in results):
            reason = "Its state holds the book's raw tokens, so it compresses nothing."
            yield Ruling("fails", reason, "Keep no copy of the book.")
        for seed in evidence.exam.seeds:
            yield self._capacity(frontier, best, seed)
        for row in frontier.skills:
            ours, theirs = (frontier.skill(row, arm) for arm in (CANDIDATE, best))
            if ours is None or theirs is None:
                yield Ruling("lacks evidence", f"{row.label} was not scored beside {best}.", again)
            elif theirs - ours > SKILL_LOSS:
                reason = f"On {row.label} it is {100 * (theirs - ours):.1f} points below {best}"
                mend = f"Mend {row.label}. {row.level.description}".strip()
                yield Ruling("fails", f"{reason}, and the limit is {100 * SKILL_LOSS:g}.", mend)

    def _capacity(self, frontier: Frontier, best: str, seed: int) -> Ruling:
        if not (found := frontier.lead(best, seed)):
            reason = f"On seed {seed}, a capacity is missing, or no load breaks {best}."
            return Ruling(
                "lacks evidence", reason, "Run it again, or raise the level's `capacity`."
            )
        load, gap = found
        where = f"On seed {seed}, {best} is the best baseline, and fails at {load.bits:,.0f} bits."
        if gap and gap.wins:
            return Ruling("passes", f"{where} The candidate leads there by {gap}.")
        own = f"has no paired lead there: {gap}" if gap else "fails sooner"
        mend = "Keep more in the same bytes of state, or as much in fewer."
        return Ruling("fails", f"{where} The candidate {own}.", mend)
