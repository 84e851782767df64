"""The options of the Reasoning Ledger, and of the baselines that share its host and training."""

from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from cogito.specs.base import Composed, KeyFault, Spec, omitted


class LedgerOptions(Spec):
    kind: Literal["ledger"] = "ledger"
    slots: Annotated[int, Field(ge=2, le=1024)] | None = 32  # None allocates them on demand
    affinity: bool = True
    gate: bool = True  # without it, every token writes
    sparsity: float = Field(default=0.01, ge=0)
    feedback: bool = omitted(False)  # what a token commits depends on what it recalls


class NoAid(Spec):
    kind: Literal["none"] = "none"


class MemoryTokens(Spec):
    kind: Literal["tokens"] = "tokens"
    tokens: int = Field(default=4, ge=1, le=256)
    segment: int = Field(default=32, ge=2, le=4096)


class Retrieval(Spec):
    kind: Literal["retrieval"] = "retrieval"
    span: int = Field(default=2, ge=1, le=16)


Memory = LedgerOptions | NoAid | MemoryTokens | Retrieval


class ReasonerOptions(Composed):
    memory: Memory = Field(default=LedgerOptions(), discriminator="kind")
    trace: Literal["steps", "recopied"] | None = "steps"
    fidelity: float = Field(default=0.1, ge=0)
    labels: Literal["task", "own"] = omitted("task")  # of the fidelity loss
    book: bool = True  # without it, this is the no-memory control
    backbone: str | None = Field(default=None, min_length=1)  # a hub name, or a folder
    revision: str | None = Field(default=None, coerce_numbers_to_str=True)
    rank: int | None = Field(default=None, ge=1, le=1024)  # of LoRA

    @model_validator(mode="after")
    def _consistent(self) -> "ReasonerOptions":
        for key in ("revision", "rank"):
            if getattr(self, key) and not self.backbone:
                raise KeyFault((key,), "it is only for a backbone. Name one, or remove this.")
        if self.labels == "own":
            if self.memory.kind != "ledger":
                raise KeyFault(("labels",), "only a ledger's commits can label its own recalls.")
        elif self.fidelity and (self.trace != "steps" or self.memory.kind == "tokens"):
            problem = "its labels are set beside the trace `steps`, token for token. Make it 0."
            raise KeyFault(("fidelity",), problem)
        return self


SEARCH: dict[str, list[Any]] = {
    "memory.slots": [8, 16, 32, 64, None],
    "memory.feedback": [True, False],
    "memory.affinity": [True, False],
    "memory.gate": [True, False],
    "memory.sparsity": [0, 0.01, 0.1],
    "fidelity": [0, 0.1, 0.3, 1],
}
