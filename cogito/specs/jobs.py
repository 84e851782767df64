"""What the coordinator asks of a worker. Each job holds all that shapes its result."""

from typing import ClassVar, Literal

from pydantic import Field

from cogito.specs.base import Spec, omitted
from cogito.specs.code import Code
from cogito.specs.design import Design
from cogito.specs.gate import Level, Recipe, TaskSpec
from cogito.specs.results import Outcome, Point, Precision
from cogito.specs.size import Shape, Size


class Job(Spec):
    handler: ClassVar[str]  # module:function, which is imported only in the worker

    # False once its steps have failed to record as CUDA graphs. It does not change the result.
    graphs: bool = Field(default=True, exclude=True)

    @property
    def codes(self) -> list[Code]:
        """Every class that it runs."""
        design, holders = getattr(self, "design", None), (self, *getattr(self, "levels", ()))
        tasks = [holder.task.code for holder in holders if hasattr(holder, "task")]
        return [*(design.codes if design else ()), *tasks]


class SurveyJob(Job):
    handler = "cogito.trial.survey:survey"

    device: str | None
    precision: Precision | None = None


class SizedJob(Job):
    design: Design
    size: Size
    vocabulary: int
    words: tuple[str, ...] = omitted(())


class FitJob(SizedJob):
    handler = "cogito.trial.sizing:fit_job"

    empty_books: bool = False  # a student that cannot write one is refused


class StateJob(SizedJob):
    handler = "cogito.trial.sizing:state_job"

    length: int


class StudentJob(Job):
    design: Design
    task: TaskSpec
    length: int
    seed: int
    precision: str
    weights: str | None = None  # SHA-256 of the warm start, or of the student to score
    relabel: int = 0  # the vocabulary, if the seed swaps the names of its tokens


class TrainJob(StudentJob, SizedJob):
    handler = "cogito.trial.train.trainer:train"

    recipe: Recipe
    pass_line: float | None  # None where no pass is expected, which gets one try
    futile_at: float | None = None  # it stops early if its accuracy is no more than this
    # It is given half of its budget to beat that, and races only after a near miss.
    hasty: bool = False
    further: tuple[int, int] | None = None  # books, and their length, that a try must also pass
    # Where an earlier run of this job had got to. It does not change the result.
    checkpoint: bytes | None = Field(default=None, exclude=True, repr=False)


class ScoreJob(StudentJob):
    handler = "cogito.trial.score.scorer:score"

    shape: Shape
    stream: str
    books: int
    pass_line: float | None = None  # a score that is near it gets more books
    capacity: tuple[int, float] | None = None  # the longest load, and the line that one must reach


class WiringJob(FitJob):
    handler = "cogito.trial.checks.check:wiring_job"

    task: TaskSpec
    longest: int


class EstimateJob(FitJob):
    handler = "cogito.trial.estimate:estimate"

    levels: tuple[Level, ...]
    precision: str


class CheckJob(StudentJob, SizedJob):
    handler = "cogito.trial.checks.check:check"

    cost_lengths: tuple[int, ...]
    longest: int = 0  # book that the exam may give it


class Progress(Spec):
    """Sent by a worker while it runs. Silence for too long is a time-out."""

    phase: str
    done: int = 0
    total: int = 0
    attempt: int = 1
    point: Point | None = None
    checkpoint: bytes | None = Field(default=None, repr=False)


class Failure(Spec):
    """A job that ended without a result."""

    outcome: Outcome
    detail: str
    # With one of these the job is not at fault, and runs again on another card or without graphs.
    cause: Literal["card", "graph"] | None = None
