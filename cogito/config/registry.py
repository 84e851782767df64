"""The shipped classes, by the names under which fingerprints and stored exams know them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from cogito.specs import ict, notebook, reasoner
from cogito.specs.base import Spec
from cogito.specs.code import Code

# For each dotted option, the values that the loop may try.
Search = Mapping[str, Sequence[Any]]


class Shipped(NamedTuple):
    code: str
    options: type[Spec] = Spec
    search: Search | None = None


STUDENTS = {
    "notebook": Shipped(
        "cogito.students.notebook:NotebookStudent", notebook.NotebookOptions, notebook.SEARCH
    ),
    "ict": Shipped("cogito.students.ict.model:ImplicitChain", ict.IctOptions, ict.SEARCH),
    "written-state": Shipped(
        "cogito.students.ict.written_state:WrittenState", ict.WrittenStateOptions
    ),
    "reasoner": Shipped(
        "cogito.students.ledger.reasoner:Reasoner", reasoner.ReasonerOptions, reasoner.SEARCH
    ),
    "full-attention": Shipped("cogito.students.attention:FullAttention"),
    "guided-attention": Shipped(
        "cogito.students.waypoints:GuidedAttention", notebook.GuidedOptions
    ),
    "no-memory": Shipped("cogito.students.attention:NoMemory"),
    "current-token": Shipped("cogito.students.attention:CurrentToken"),
}
MIXERS = {
    "sliding-window": "cogito.students.baselines.window:SlidingWindow",
    "linear-attention": "cogito.students.baselines.linear:LinearAttention",
    "retnet": "cogito.students.baselines.linear:RetNet",
    "gla": "cogito.students.baselines.linear:Gla",
    "mamba2": "cogito.students.baselines.linear:Mamba2",
    "deltanet": "cogito.students.baselines.linear:DeltaNet",
    "gated-deltanet": "cogito.students.baselines.linear:GatedDeltaNet",
}
JOINED = " + "  # the names of a hybrid's shipped mixers, in the name of its code
MIXER_SEARCH: Search = {
    "mixer": [*MIXERS, *(f"{x}{JOINED}sliding-window" for x in ("mamba2", "gated-deltanet"))],
    "state_size": [8, 16, 32, 64, 128],
    "heads": [1, 2, 4],
}
REGISTRY = {
    "mixer": MIXERS,
    "student": {name: shipped.code for name, shipped in STUDENTS.items()},
    "host": {
        "mixer": "cogito.students.mixers.host:MixerStudent",
        "hf": "cogito.students.mixers.hf:HfStudent",
    },
    "proposer": {
        "builtin": "cogito.loop.proposers.search:Builtin",
        "random": "cogito.loop.proposers.search:AtRandom",
        "llm": "cogito.loop.proposers.llm:Llm",
        "command": "cogito.loop.proposers.command:Command",
    },
    "task": {
        "copy": "cogito.tasks.lookup:Copy",
        "lookup": "cogito.tasks.lookup:Lookup",
        "keyed": "cogito.tasks.lookup:Keyed",
        "chain": "cogito.tasks.chain:Chain",
        "hops": "cogito.tasks.chain:Hops",
        "quote": "cogito.tasks.quote:Quote",
        "prose": "cogito.tasks.prose:Prose",
        "prose-quote": "cogito.tasks.prose_quote:ProseQuote",
        "language": "cogito.tasks.language:Language",
        "next-token": "cogito.tasks.next_token:NextToken",
        "fuzzy-recall": "cogito.tasks.skills:FuzzyRecall",
        "noisy-recall": "cogito.tasks.skills:NoisyRecall",
        "selective-copy": "cogito.tasks.skills:SelectiveCopy",
        "several-values": "cogito.tasks.skills:SeveralValues",
        "latest-value": "cogito.tasks.skills:LatestValue",
        "counting": "cogito.tasks.skills:Counting",
        "mqar": "cogito.tasks.mqar:Mqar",
        "sum": "cogito.tasks.state:Sum",
        "permutations": "cogito.tasks.state:Permutations",
        "graph": "cogito.tasks.state:Graph",
        "arithmetic": "cogito.tasks.ledger:Arithmetic",
        "substitution": "cogito.tasks.ledger:Substitution",
        "constraints": "cogito.tasks.ledger:Constraints",
        "accumulator": "cogito.tasks.ledger:Accumulator",
    },
}


def shipped_classes(code: Code) -> list[str]:
    """As module:Class. A hybrid has several."""
    return [REGISTRY[code.kind][name] for name in code.name.split(JOINED)]
