"""The options of the Implicit Chain Transformer, and of the control that writes its state out."""

from typing import Annotated, Any, Literal

from pydantic import Field

from cogito.specs.base import Composed, Spec

# Tokens that attention sees, the current one included. None is the whole prefix.
Window = Annotated[int, Field(ge=2, le=4096)] | None


class ThroughTime(Spec):
    kind: Literal["through-time"] = "through-time"


class StopGradient(Spec):
    kind: Literal["stop-gradient"] = "stop-gradient"


class Passes(Spec):
    kind: Literal["passes"] = "passes"
    passes: int = Field(default=2, ge=2, le=4096)


class IctOptions(Composed):
    window: Window = 4
    period: int | None = Field(default=None, ge=1, le=256)  # tokens between think tokens
    training: ThroughTime | StopGradient | Passes = Field(
        default=ThroughTime(), discriminator="kind"
    )


class WrittenStateOptions(Spec):
    window: Window = 4


SEARCH: dict[str, list[Any]] = {
    "window": [2, 4, 8, 16, None],
    "period": [None, 1, 2, 4],
    "training.kind": ["through-time", "stop-gradient", "passes"],
    "training.passes": [2, 4, 8],
}
