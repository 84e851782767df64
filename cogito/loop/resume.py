"""Find the loop that a command goes on with, or begin one."""

import secrets
from contextlib import suppress
from pathlib import Path

from cogito.config.catalog import anchored
from cogito.config.overrides import flat, vary
from cogito.config.registry import STUDENTS
from cogito.config.yaml_loader import Document
from cogito.exam.request import sharing_backbone
from cogito.loop.context import ProposerContext
from cogito.specs.base import InputError
from cogito.specs.design import Design, DesignFile
from cogito.specs.gate import Gate
from cogito.specs.loop import Loop, Proposal
from cogito.store.loops import Duplicate, LoopStore
from cogito.store.runs import new_id, now
from cogito.tasks.load_gate import load_gate

# The seeds that confirm are drawn from above any that a person is likely to type.
HIDDEN_SEEDS = range(2**20, 2**30)


def _read_gate(name: str, start: Design, corpus: str | None) -> Gate:
    return sharing_backbone(start, load_gate(name, corpus))[1]


def fixed_gate(loop: Loop) -> Gate:
    """The gate that the loop began with. If its file is still there, that must not have changed."""
    if loop.pinned_gate and Path(loop.gate).is_absolute() and not Path(loop.gate).exists():
        return loop.pinned_gate
    gate = _read_gate(loop.gate, loop.start, loop.corpus)
    if loop.pinned_gate and gate.fingerprint != loop.gate_fingerprint:
        raise InputError(
            f"the gate {loop.gate_name} has changed since loop {loop.id} began, so its results "
            "could not be compared. Undo the change, or begin again with `cogito loop --new`."
        )
    return gate


def context(
    journal: LoopStore, idea: str, allow_code: bool, loop: Loop | None = None
) -> ProposerContext:
    """Of the last loop, unless one is given."""
    loop = loop or find(journal, None, None, new=False)
    if not (loop and (experiments := journal.experiments(loop))):
        raise InputError(
            f"{journal.runs.path}: no loop yet. Begin one with `cogito submit DESIGN` or "
            "`cogito loop`."
        )
    return ProposerContext.of(loop, fixed_gate(loop), experiments, idea, allow_code)


def find(
    journal: LoopStore, start: Design | None, gate: str | None, new: bool, corpus: str | None = None
) -> Loop | None:
    """The last loop from this start on this gate. With `new`, only if it was interrupted."""
    named = gate or (start and start.gate)
    wanted = load_gate(named, corpus) if named else None
    for loop in journal.loops():
        same_start = start is None or loop.start.fingerprint == start.fingerprint
        same_text = corpus in (None, loop.corpus)
        if same_start and same_text and (wanted is None or wanted.name == loop.gate_name):
            if named:  # its file may have moved
                loop = loop.evolve(gate=anchored("gate", named))
            shared = sharing_backbone(loop.start, wanted)[1] if wanted and new else None
            changed = shared and shared.fingerprint != loop.gate_fingerprint
            return None if new and (loop.state == "ended" or changed) else _searching(loop, start)
    return None


def _searching(loop: Loop, start: Design | None) -> Loop:
    """With the `search` that its starting design's file has now."""
    path, search = Path(loop.start.path), start.search if start else loop.start.search
    if not start and path.suffix and path.is_file():
        with suppress(InputError):  # an agent may be rewriting it, as another design
            document = Document.read(path)
            file = document.build(DesignFile, document.data)
            search = file.search if file.name == loop.start.name and file.search else search
    start = loop.start.evolve(search=search)
    return loop.evolve(start=start)


def plan(start: Design, gate: str | None, corpus: str | None = None) -> Loop:
    """A new loop, not yet stored."""
    named = anchored("gate", gate or start.gate)
    ladder = _read_gate(named, start, corpus)
    return Loop(
        id=new_id(8),
        created=now(),
        updated=now(),
        start=start,
        gate=named,
        gate_name=ladder.name,
        pinned_gate=ladder,
        corpus=corpus,
        hidden_seed=secrets.choice(HIDDEN_SEEDS),
    )


def store(journal: LoopStore, loop: Loop) -> None:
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


def check_search(design: Design) -> None:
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
