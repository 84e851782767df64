"""Find the loop that a command goes on with, or begin one."""

import secrets
from contextlib import suppress

from cogito.loop.situation import Situation
from cogito.specs.base import InputError
from cogito.specs.catalog import anchored
from cogito.specs.design import STUDENTS, Design
from cogito.specs.gate import Gate
from cogito.specs.loop import Loop, Proposal
from cogito.specs.variation import flat, vary
from cogito.store.journal import Duplicate, Journal
from cogito.store.runs import new_id, now
from cogito.tasks.ladder import load_gate

# The seeds that confirm are drawn from above any that a person is likely to type.
HIDDEN_SEEDS = range(2**20, 2**30)


def fixed_gate(loop: Loop) -> Gate:
    """Read anew, and refused if it is not the gate that the loop began with."""
    gate = load_gate(loop.gate, loop.corpus)
    if gate.fingerprint != loop.gate_fingerprint:
        raise InputError(
            f"the gate {loop.gate_name} has changed since loop {loop.id} began, so its results "
            "could not be compared. Undo the change, or begin again with `cogito loop --new`."
        )
    return gate


def situation(journal: Journal, idea: str, allow_code: bool, loop: Loop | None = None) -> Situation:
    """Of the last loop, unless one is given."""
    loop = loop or find(journal, None, None, new=False)
    if not (loop and (experiments := journal.experiments(loop))):
        raise InputError(
            f"{journal.runs.path}: no loop yet. Begin one with `cogito submit DESIGN` or "
            "`cogito loop`."
        )
    return Situation.of(fixed_gate(loop), experiments, idea, allow_code)


def find(
    journal: Journal, start: Design | None, gate: str | None, new: bool, corpus: str | None = None
) -> Loop | None:
    """The last loop from this start on this gate. With `new`, only if it was interrupted."""
    named = gate or (start and start.gate)
    wanted = load_gate(named, corpus) if named else None
    for loop in journal.loops():
        same_start = start is None or loop.start.fingerprint == start.fingerprint
        same_text = corpus in (None, loop.corpus)
        if same_start and same_text and (wanted is None or wanted.name == loop.gate_name):
            if named:  # its file may have moved
                loop = loop.model_copy(update={"gate": anchored("gate", named)})
            changed = wanted is not None and wanted.fingerprint != loop.gate_fingerprint
            return None if new and (loop.state == "ended" or changed) else loop
    return None


def plan(start: Design, gate: str | None, corpus: str | None = None) -> Loop:
    """A new loop, not yet stored."""
    _check_search(start)
    named = anchored("gate", gate or start.gate)
    ladder = load_gate(named, corpus)
    return Loop(
        id=new_id(8),
        created=now(),
        updated=now(),
        start=start,
        gate=named,
        gate_name=ladder.name,
        gate_fingerprint=ladder.fingerprint,
        corpus=corpus,
        hidden_seed=secrets.choice(HIDDEN_SEEDS),
    )


def store(journal: Journal, loop: Loop) -> None:
    """With its start as the first experiment. Doing it twice is the same as once."""
    journal.save_loop(loop)
    first = Proposal(
        design=loop.start,
        parent=None,
        hypothesis="This is the design to beat.",
        refuted_if="Another is confirmed as better.",
        proposer="start",
        named=True,
    )
    with suppress(Duplicate):
        journal.add(loop, first)


def _check_search(design: Design) -> None:
    name = design.shipped_student
    for key, values in (design.search or {}).items():
        # An option of another kind can be checked only once that kind is chosen.
        if not (name and key in (STUDENTS[name].search or ()) and key not in flat(design)):
            for value in values:
                try:
                    vary(design, {key: value})
                except InputError as error:
                    problem = str(error).removeprefix("the change: ")
                    raise InputError(f"{design.path}: search: {problem}") from None
