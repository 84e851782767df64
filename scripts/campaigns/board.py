"""Every shipped design sits its own gate with its controls, for the board in the README."""

from collections.abc import Iterator, Sequence

from campaigns.runner import cogito, table
from cogito.config.catalog import shipped
from cogito.config.load_design import load_design
from cogito.execution.local import cores
from cogito.report import units

# The memory article's designs, whose verdicts the gate `article` reproduces or refutes.
OF_THE_ARTICLE = ("averaged", "notes", "cells")


def sittings() -> Iterator[tuple[str, str]]:
    """Designs and gates. A control is left out, since it sits beside each design of its gate."""
    designs = [load_design(name) for name in shipped("design")]
    candidates = [x for x in designs if not x.description.startswith("Control:")]
    yield from ((x.name, x.gate) for x in candidates)
    yield from ((x.name, "article") for x in candidates if x.name.startswith(OF_THE_ARTICLE))
    yield "cells", "standard"


def main(gates: Sequence[str]) -> None:
    rows = []
    for design, gate in sittings():
        if gate in gates or not gates:
            found = cogito(f"exam {design} --gate {gate}", cores())
            seconds = units.duration(found["seconds"])
            rows.append([gate, design, found["verdict"], seconds, found["reasons"][0]])
    table(["gate", "design", "verdict", "time", "why"], sorted(rows))
