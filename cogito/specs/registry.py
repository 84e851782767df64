"""The shipped classes, by the names under which fingerprints and stored exams know them."""

REGISTRY = {
    "student": {
        "notebook": "cogito.students.notebook:NotebookStudent",
        "ict": "cogito.students.ict:ImplicitChain",
        "written-state": "cogito.students.written:WrittenState",
        "reasoner": "cogito.students.reasoner:Reasoner",
        "full-attention": "cogito.students.attention:FullAttention",
        "guided-attention": "cogito.students.waypoints:GuidedAttention",
        "no-memory": "cogito.students.attention:NoMemory",
        "current-token": "cogito.students.attention:CurrentToken",
    },
    "host": {
        "mixer": "cogito.students.mixer:MixerStudent",
        "hf": "cogito.students.hf:HfStudent",
    },
    "mixer": {},
    "task": {
        "copy": "cogito.tasks.lookup:Copy",
        "lookup": "cogito.tasks.lookup:Lookup",
        "keyed": "cogito.tasks.keyed:Keyed",
        "chain": "cogito.tasks.chain:Chain",
        "hops": "cogito.tasks.hops:Hops",
        "prose": "cogito.tasks.prose:Prose",
        "next-token": "cogito.tasks.recurrence:NextToken",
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
