"""Choose the proposer, and refuse an option that it would not use."""

from pathlib import Path

from cogito.loop.command import Command
from cogito.loop.search import at_random, builtin
from cogito.loop.supervisor import Proposer
from cogito.specs.base import InputError, needs_extra

USES = {
    "builtin": (),
    "random": (),
    "llm": ("--model", "--base-url", "--idea", "--allow-code"),
    "command": ("--command", "--idea", "--allow-code"),
}


def choose(name: str, given: dict[str, str | None], timeout: float, folder: Path) -> Proposer:
    """`given` has the options of USES. Proposed Python is kept in `folder`."""
    for option in (option for option, value in given.items() if value):
        if option not in USES[name]:
            users = " or ".join(proposer for proposer in USES if option in USES[proposer])
            raise InputError(f"{option} is for --proposer {users}, and {name} would ignore it.")
    if not USES[name]:
        return builtin if name == "builtin" else at_random
    if not (needed := given[USES[name][0]]):
        raise InputError(f"--proposer {name} needs {USES[name][0]}.")
    if name == "command":
        return Command(needed, timeout)
    with needs_extra("--proposer llm", "agent"):
        from cogito.loop.llm import Llm
    return Llm(needed, given["--base-url"], timeout, folder)
