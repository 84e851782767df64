"""What workers and audits return."""

from typing import Literal

from pydantic import Field

from cogito.specs.base import Spec, omitted
from cogito.specs.size import Shape

Outcome = Literal[
    "finished", "diverged", "unsound", "crashed", "timed out", "out of memory", "worker lost"
]
Precision = Literal["float32", "bfloat16"]
Interval = tuple[float, float]

# These may be the machine's doing, so the next exam runs such a trial again.
ACCIDENTS: tuple[Outcome, ...] = ("crashed", "timed out", "out of memory", "worker lost")
# A smaller lead is put down to where training happened to stop.
LEAST_LEAD = 0.02
# A failure that is this near to the pass line may be luck.
NEAR = 0.1
# One cost is lower than another if it is at most the first share of it, and higher past the second.
CHEAPER, DEARER = 0.9, 1.02
# With fewer parameters, a CPU loses on bf16's casts and attention what it gains on its products.
LEAST_FOR_BF16 = 2 * 10**6


class Hardware(Spec):
    devices: tuple[str, ...]
    name: str
    precision: Precision
    precision_asked: bool = omitted(False)  # by the user
    torch: str

    def suited(self, parameters: int, pretrained: bool = False) -> "Hardware":
        """With the precision that is quickest for students of this budget, unless one was asked."""
        small = "cpu" in self.devices and parameters < LEAST_FOR_BF16 and not pretrained
        return self.evolve(precision="float32") if small and not self.precision_asked else self


class Audit(Spec):
    """What can be scored on one level without a model."""

    books: int
    chance: float
    oracle: float
    shortcuts: dict[str, float]
    floor: float
    floor_by: str
    floor_bits: float
    pass_line: float
    question_tokens: int
    letters: int  # in all of one book's answers
    faults: tuple[str, ...]
    relabels: bool = omitted(False)  # each seed swaps the names of its tokens
    questions: int = omitted(1)  # of each book
    guessed: float | None = omitted(None)  # of a predictable task, the most that is not a leak

    @property
    def blind(self) -> float:
        """The accuracy above which a student with no evidence shows a leak."""
        return self.guessed or self.chance


class Fit(Spec):
    shape: Shape
    parameters: int


class StateSize(Spec):
    """The notebook of a long book."""

    fit: Fit
    bytes: int
    grows: bool  # over the book's second half


class Call(Spec):
    """One module, as it ran."""

    path: str
    kind: str
    inputs: tuple[tuple[int, ...], ...]
    outputs: tuple[tuple[int, ...], ...]
    parameters: int


class Reach(Spec):
    """What was seen to depend on what, by changing tokens of a book."""

    probed: int  # tokens in the book on which `back` and `ahead` were measured
    back: int | None  # tokens that a token's state sees, itself included; None if it has no state
    ahead: int | None
    length: int  # of the book on which the rest was measured
    note: tuple[int, int] | None  # the first and last token that the middle note sees
    answer: tuple[tuple[int, int], ...]  # the stretches of the book that can change the answer

    @property
    def limit(self) -> int | None:
        """The reach, if it ends before the probe does."""
        return self.back if self.back and self.back < self.probed else None


class Wiring(Spec):
    """What was really built."""

    write: tuple[Call, ...]
    read: tuple[Call, ...]
    notebook: dict[str, tuple[int, ...]]
    reach: Reach


class Point(Spec):
    """One look at the selection stream during training."""

    step: int
    length: int
    loss: float
    accuracy: float


class Try(Spec):
    step_scale: float
    steps: int
    extended: bool
    seconds: float
    selection: float | None  # None if the try diverged or was stopped
    # How far the low end of that score's interval is above the pass line, or of the score on longer
    # books if that is lower.
    clearance: float | None = omitted(None)
    stopped: bool = omitted(False)  # before its end, as it was losing a race
    curve: tuple[Point, ...]

    @property
    def diverged(self) -> bool:
        return self.selection is None and not self.stopped


class Trial(Spec):
    """One arm's training on one level. Its scores are kept apart, so it can be scored again."""

    outcome: Outcome
    detail: str = ""
    fit: Fit | None = None
    tries: tuple[Try, ...] = ()
    chosen: int | None = None
    weights: str | None = Field(default=None, pattern="^[0-9a-f]{64}$")  # their SHA-256
    relabelled: bool = omitted(False)
    untrained: float | None = omitted(None)  # the accuracy of the weights as initialised
    seconds: float = 0


class Intervals(Spec):
    """95% intervals, with the book as the unit."""

    accuracy: Interval
    exact: Interval
    bits: Interval
    by_letter: tuple[Interval, ...]
    by_depth: tuple[Interval | None, ...]
    # Of the accuracy, with the question as the unit. It speaks only for the books that were sat.
    questions: Interval | None = omitted(None)


class Contrast(Spec):
    """The same student on the same questions, with something taken away."""

    accuracy: float
    interval: Interval
    by_book: tuple[float, ...]
    loss: float  # nats a letter
    added_loss: float  # by taking it away
    added_loss_margin: float  # half of its 95% interval, paired by book


class TextLoss(Spec):
    """Bits a byte, with half of each 95% interval over books."""

    overall: float
    overall_margin: float
    far: float  # on the tokens whose evidence is in the book
    far_margin: float
    far_tokens: int


# By name: one number, or a number for each of several labels.
Probes = dict[str, float | dict[str, float]]


class Extras(Spec):
    """Figures that a score may lack. Each goes into the JSON. One that is a number also goes into
    the CSV, and if it has a title into `show` and the report."""

    # On a running task: the accuracy when the whole sequence is read as it is in training.
    parallel: float | None = None
    twin: Contrast | None = None  # without the evidence, where the task has twins
    ablated: Contrast | None = None  # without the mechanism, where the student has one
    probes: Probes | None = None
    text_loss: TextLoss | None = omitted(None)

    @classmethod
    def numbers(cls) -> dict[str, str | None]:
        """Their titles, by name."""
        return {k: x.title for k, x in Extras.model_fields.items() if x.annotation == float | None}


class Figures(Extras):
    accuracy: float
    exact: float
    bits: float
    by_letter: tuple[float, ...]
    by_depth: tuple[float | None, ...]
    intervals: Intervals
    by_book: tuple[float, ...]


class Gap(Spec):
    """The second arm's accuracy less the first's, and half of its 95% interval."""

    mean: float
    margin: float

    @property
    def wins(self) -> bool:
        return self.mean > max(self.margin, LEAST_LEAD)

    def __str__(self) -> str:
        return f"{100 * self.mean:+z.1f} ± {100 * self.margin:.1f} points"


class Cost(Spec):
    """For one book and one question, counted from real tensors."""

    notebook_bytes: int
    read_operations: int
    bytes_per_token: float
    operations_per_token: float
    peak_bytes: int
    holds_book: bool
    notes_touched: int | None = omitted(None)  # for one answer token, if the notebook grows


class Load(Spec):
    """One length of book, in the measure of capacity."""

    length: int
    bits: float
    books: int
    accuracy: float
    interval: Interval
    exact: float
    notebook_bytes: int
    by_book: tuple[float, ...] = omitted(())


class Score(Spec):
    outcome: Outcome
    detail: str = ""
    figures: Figures | None = None
    cost: Cost | None = None
    loads: tuple[Load, ...] = omitted(())
    seconds_per_book: float | None = None
    seconds: float = 0


class Signature(Spec):
    """What a student does, whatever its name, its comments and the seed of its weights."""

    operations: str  # a hash of all that one training step runs
    moments: tuple[tuple[int, float, float], ...]  # each initial tensor's size, mean and deviation

    def matches(self, other: "Signature") -> bool:
        if self.operations != other.operations or len(self.moments) != len(other.moments):
            return False
        return all(
            max(abs(a[1] - b[1]), abs(a[2] - b[2])) <= 8 * max(a[2], b[2]) / a[0] ** 0.5
            for a, b in zip(self.moments, other.moments, strict=True)
        )


class Check(Spec):
    fit: Fit
    faults: tuple[str, ...]
    wiring: Wiring | None
    costs: dict[int, Cost]
    signature: Signature | None = None
    longest_tried: int = 0  # book


class Estimate(Spec):
    """For one level, at its full length."""

    seconds_per_step: float
    seconds_per_book: float
    peak_bytes: int
