"""What proposes the next experiment, and how one is chosen."""

from abc import ABC, abstractmethod
from contextlib import nullcontext
from pathlib import Path
from typing import ClassVar, NamedTuple

from cogito.config.plugins import load_class
from cogito.config.snapshot import find_code
from cogito.config.tracebacks import blame
from cogito.loop.context import ProposerContext
from cogito.specs.base import InputError, needs_extra
from cogito.specs.loop import Limits, Proposal


class Settings(NamedTuple):
    """The options of `cogito loop` that are for a proposer."""

    model: str | None = None
    base_url: str | None = None
    command: str | None = None
    idea: str | None = None
    allow_code: bool = False
    reply_timeout: float = 600
    folder: Path = Path()  # for proposed Python


class Proposer(ABC):
    takes: ClassVar[tuple[str, ...]] = ()  # those of the first five settings that it uses

    def __init__(self, settings: Settings = Settings()) -> None:  # noqa: B008, as it is frozen
        self.settings, self.limits, self.calls, self.tokens = settings, Limits(), 0, 0

    @abstractmethod
    def propose(self, context: ProposerContext) -> Proposal | None:
        """None if there is nothing left to try."""


def choose(name: str, settings: Settings) -> Proposer:
    """A registered name, or `file.py:Class`. An option that it would not use is refused."""
    code = find_code("proposer", name, Path())
    try:
        with needs_extra("--proposer llm", "agent") if name == "llm" else nullcontext():
            cls = load_class(code)
        if not (isinstance(cls, type) and issubclass(cls, Proposer)):
            raise InputError(f"--proposer: {code.name} must be a subclass of cogito.Proposer.")
        for option in Settings._fields[:5]:
            if getattr(settings, option) and option not in cls.takes:
                flag = option.replace("_", "-")
                raise InputError(f"--{flag} is for another --proposer, and {name} would ignore it.")
        return cls(settings)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"--proposer {name}: {blame(error)}") from None
