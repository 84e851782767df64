"""Sizes: a parameter budget, and the shape from which every arm is fitted to it."""

from typing import Annotated

from pydantic import Field, model_validator

from cogito.specs.base import MAX_PARAMETERS, KeyFault, Name, Parameters, Spec, omitted

Width = Annotated[int, Field(ge=4, le=16384)]


class Shape(Spec):
    """What a student's constructor is told. `hidden`, then `width`, is varied to fit the budget."""

    vocabulary: int
    width: int
    hidden: int
    heads: int
    layers: int
    encoder_width: int
    window: int
    words: tuple[str, ...] = omitted(())  # how each token is spelled, if the task says


class Size(Spec):
    name: Name
    parameters: Parameters
    width: Width
    heads: int = Field(ge=1, le=128)
    layers: int = Field(ge=1, le=128)
    encoder_width: Width
    window: int = Field(ge=16, le=4096)
    step_scale: float = Field(default=1, gt=0)

    @model_validator(mode="after")
    def _heads_divide(self) -> "Size":
        if self.width % (4 * self.heads):
            raise KeyFault(("width",), f"make it a multiple of 4 x heads = {4 * self.heads}.")
        for key in ("encoder_width", "window"):
            if getattr(self, key) % 16:
                raise KeyFault((key,), "make it a multiple of 16.")
        for key in ("width", "encoder_width"):
            if 4 * self.layers * getattr(self, key) ** 2 > MAX_PARAMETERS:
                problem = f"{self.layers} layers of it are past the limit of 1,000M parameters."
                raise KeyFault((key,), f"{problem} Lower it.")
        return self

    def shape(self, vocabulary: int, words: tuple[str, ...] = ()) -> Shape:
        geometry = self.model_dump(exclude={"name", "parameters", "step_scale"})
        return Shape(vocabulary=vocabulary, words=words, hidden=2 * self.width, **geometry)


_COLUMNS = ("parameters", "width", "heads", "layers", "encoder_width", "window", "step_scale")
SIZES = {
    name: dict(zip(_COLUMNS, row, strict=True), name=name)
    for name, row in {
        "tiny": ("220K", 64, 2, 4, 64, 128, 1),
        "5m": ("5M", 256, 4, 6, 128, 256, 0.5),
        "10m": ("10M", 384, 6, 6, 192, 256, 0.4),
        "30m": ("30M", 640, 10, 6, 256, 256, 0.3),
        "50m": ("50M", 768, 12, 8, 320, 256, 0.25),
    }.items()
}
