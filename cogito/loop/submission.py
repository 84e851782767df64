"""Turn what an agent wrote into a proposal: changes to a parent, or a whole design."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field, JsonValue

from cogito.config.catalog import locate
from cogito.config.edits import Edit, edited
from cogito.config.load_design import apply_override, resolve
from cogito.config.overrides import own_code, vary
from cogito.config.yaml_loader import Document
from cogito.loop import resume
from cogito.loop.context import NEEDS_LEAVE, ProposerContext
from cogito.specs.base import InputError, Prose, Spec
from cogito.specs.design import Design, DesignFile
from cogito.specs.loop import Experiment, Loop, Proposal
from cogito.store.loops import LoopStore

LONGEST_NOTE = 2000


class Note(Spec):
    """What a submission may hold beside a design's own keys."""

    parent: int | None = None
    hypothesis: Prose = Field(default="", max_length=LONGEST_NOTE)
    refuted_if: Prose = Field(default="", max_length=LONGEST_NOTE)
    changes: dict[str, JsonValue] | None = None
    edits: list[Edit] | None = Field(default=None, max_length=100)


def _varies(data: dict[str, Any]) -> str | None:
    """The key that makes it a change to a parent, and no whole design."""
    return next((key for key in ("changes", "edits") if key in data), None)


def read(name: str, overrides: Sequence[str], note: dict[str, Any]) -> Document:
    """A submitted file, under the command line's changes and notes."""
    document = Document.read(locate("design", name))
    if overrides and _varies(document.data):
        raise InputError(f"--set: {name} changes a parent. Put this one among its `changes`.")
    for override in overrides:
        apply_override(document, override)
    for key, value in note.items():
        if value is not None:
            document.set((key,), value, f"--{key.replace('_', '-')}")
    return document


def _first_design(document: Document, allow_code: bool) -> Design:
    if key := _varies(document.data):
        raise document.fault((key,), "there is no loop to change yet. Submit a design first.")
    data = {key: value for key, value in document.data.items() if key not in Note.model_fields}
    return resolve(document, document.build(DesignFile, data), Path(document.source), allow_code)


def proposal(document: Document, path: Path, context: ProposerContext, proposer: str) -> Proposal:
    """Other files are named relative to `path`. The loop's gate is used, whatever this names."""
    data = {key: value for key, value in document.data.items() if key != "gate"}
    noted = {key: data.pop(key) for key in Note.model_fields if key in data}
    # With a change to a parent there is no design, so any other key is a mistake.
    note = document.build(Note, noted | (data if _varies(noted) else {}))
    parent = context.parent(note.parent)
    if note.changes is None and note.edits is None:
        file = document.build(DesignFile, {"name": "unnamed"} | data)
        design = resolve(document, file, path, context.allow_code)
    else:
        design = vary(parent.design, note.changes or {})
        design = edited(design, note.edits) if note.edits else design
    proposed = Proposal(
        design=design,
        parent=parent.number,
        hypothesis=note.hypothesis or f"It beats experiment {parent.number}.",
        refuted_if=note.refuted_if or "It is neither more accurate nor cheaper.",
        proposer=proposer,
        named="name" in data and all(seen.design.name != design.name for seen in context.history),
    )
    return context.admit(proposed)


def receive(
    journal: LoopStore, document: Document, gate: str | None, corpus: str | None, allow_code: bool
) -> tuple[Loop, Proposal | None]:
    """The loop for a submission, and its proposal. With no loop yet, it is the start of one."""
    if loop := resume.find(journal, None, gate, new=False, corpus=corpus):
        seen = resume.context(journal, "", allow_code, loop)
        return loop, proposal(document, Path(document.source), seen, "submit")
    start = _first_design(document, allow_code)
    if own_code(start) and not allow_code:
        raise InputError(NEEDS_LEAVE)
    return resume.plan(start, gate, corpus), None


def enter(journal: LoopStore, loop: Loop, received: Proposal | None) -> Experiment:
    if received:
        return journal.add(loop, received)
    resume.store(journal, loop)
    return journal.experiments(loop)[0]
