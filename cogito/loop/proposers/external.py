"""Ask a language model or an agent, within bounds, and fall back to `builtin` if that fails."""

import os
import re
import time
from abc import abstractmethod

from cogito.loop.context import ExperimentView, ProposerContext
from cogito.loop.proposers import Proposer
from cogito.loop.proposers.brief import RECENT, repair
from cogito.loop.proposers.search import fall_back
from cogito.specs.base import InfrastructureError, InputError
from cogito.specs.loop import Proposal

ATTEMPTS = 3
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 2.0, 60
# After this many fallbacks in a row it is left alone, for twice as long each time.
PATIENCE, FIRST_REST_SECONDS, LONGEST_REST_SECONDS = 3, 60, 3600


class Unavailable(Exception):
    """No reply came. It may help to wait, for this long if the server said so."""

    def __init__(self, reason: str, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait or 0


class Rejected(Exception):
    """The same request would be rejected again."""


def redact(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= 8 and re.search("KEY|TOKEN|SECRET|PASSWORD", name, re.IGNORECASE):
            text = text.replace(value, f"[{name}]")
    return text


class ExternalProposer(Proposer):
    name: str
    _fallbacks, _resting_until = 0, 0.0
    _offered = frozenset[int | None]()

    @abstractmethod
    def ask(self, context: ProposerContext, complaint: str) -> Proposal:
        """One call. A reply that will not do raises InputError, and no reply Unavailable."""

    def propose(self, context: ProposerContext) -> Proposal | None:
        reason, broken = "", self._broken(context)
        asked = complaint = repair(broken) if broken else ""
        for attempt in range(ATTEMPTS):
            if barred := self._barred():
                reason = f"{reason}; {barred}" if reason else barred
                break
            self.calls += 1
            try:
                proposal = self.ask(context, complaint)
                self._fallbacks = 0
                return proposal.evolve(repairs=broken.number if broken else None)
            except Unavailable as error:
                reason = redact(str(error))[:500]
                if error.wait > LONGEST_PAUSE_SECONDS or attempt == ATTEMPTS - 1:
                    self._rest(error.wait)
                    break
                time.sleep(max(error.wait, FIRST_PAUSE_SECONDS * 2**attempt))
            except Rejected as error:
                reason = str(error)
                self._rest()
                break
            except InfrastructureError:
                raise
            except Exception as error:  # no reply, however odd, ends the loop
                cause = str(error) if isinstance(error, InputError) else repr(error)
                reason = redact(cause)[:500]
                complaint = f"{asked}\n# Your last reply was refused\n\n{reason}\n"
        else:
            self._rest()
        return fall_back(context, f"{self.name}: {reason}")

    def _broken(self, context: ProposerContext) -> ExperimentView | None:
        """A recent proposal of its own that crashed. Each comes back once, and a repair never."""
        taken = {seen.repairs for seen in context.history} | self._offered
        for seen in context.history[-RECENT:]:
            own = seen.proposer == self.name and not seen.repairs
            if own and seen.outcome in ("crashed", "unsound") and seen.number not in taken:
                self._offered |= {seen.number}
                return seen
        return None

    def _rest(self, asked: float = 0) -> None:
        self._fallbacks += 1
        own = FIRST_REST_SECONDS * 2 ** (self._fallbacks - PATIENCE) * (self._fallbacks >= PATIENCE)
        self._resting_until = time.monotonic() + max(asked, min(own, LONGEST_REST_SECONDS))

    def _barred(self) -> str | None:
        limits = self.limits
        if limits.calls is not None and self.calls >= limits.calls:
            return f"the limit of {limits.calls} calls is reached"
        if limits.tokens is not None and self.tokens >= limits.tokens:
            return f"the limit of {limits.tokens:,} tokens is reached"
        if time.monotonic() < self._resting_until:
            return f"it is left alone for a while, after failing {self._fallbacks} times in a row"
        return None
