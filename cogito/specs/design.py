"""A design: a student and its options."""

from typing import Annotated, Any

from pydantic import Field, JsonValue

from cogito.specs.base import Name, Prose, Spec, fingerprint, omitted
from cogito.specs.code import Code


class DesignFile(Spec):
    name: Name
    description: Prose = ""
    gate: str = "quick"
    student: str | None = None
    mixer: str | Annotated[list[str], Field(min_length=1, max_length=32)] | None = None
    hf: str | None = None
    positions: bool = False
    options: dict[str, JsonValue] | None = None
    step_scale: float = Field(default=1, gt=0, le=100)
    search: dict[str, Annotated[list[JsonValue], Field(min_length=1, max_length=100)]] | None = None


class Design(Spec):
    """A design with its defaults filled in and its code found."""

    name: Name
    description: Prose
    path: str
    gate: str
    student: Code
    mixer: Code | None = None
    hf: str | None = None
    # The size also sets an hf type's experts and inner widths. In formats 1 to 3 it did not.
    inner_sizes: bool = omitted(False)
    positions: bool = False
    options: dict[str, Any]
    step_scale: float
    search: dict[str, list[Any]] | None = omitted(None)
    parts: dict[str, Code] = omitted({})  # the user's own writer or read, by that option's name

    @property
    def fingerprint(self) -> str:
        """What is built. The name is left out, so a renamed copy is the same design."""
        mixer = self.mixer and self.mixer.identity
        built = (self.student.identity, mixer, self.hf, self.positions, self.options)
        parts = [(role, code.identity) for role, code in sorted(self.parts.items())]
        return fingerprint(built, self.step_scale, *parts, *["inner sizes"] * self.inner_sizes)

    @property
    def shipped_student(self) -> str | None:
        shipped = self.student.kind == "student" and not self.student.main
        return self.student.name if shipped else None

    @property
    def shipped_mixer(self) -> str | None:
        return self.mixer.name if self.mixer and not self.mixer.main else None

    @property
    def codes(self) -> list[Code]:
        return [self.student, *filter(None, [self.mixer]), *self.parts.values()]

    @property
    def own_code(self) -> dict[str, Code]:
        """The user's Python that it runs, by kind."""
        return {code.kind: code for code in self.codes if code.main}

    @property
    def takes_backbone(self) -> bool:
        return self.shipped_student == "reasoner"

    @property
    def backbone(self) -> str | None:
        """The pretrained model that it adapts."""
        return self.options["backbone"] if self.takes_backbone else None
