"""Find the shape that brings a design nearest to a parameter budget."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import torch
from torch import Tensor, nn

from cogito.config.tracebacks import blame
from cogito.specs.base import InputError
from cogito.specs.design import Design
from cogito.specs.jobs import FitJob, StateJob
from cogito.specs.results import DEARER, Fit, StateSize
from cogito.specs.size import Shape, Size
from cogito.trial.build import build
from cogito.trial.decoding import write
from cogito.trial.hardware import WorkerContext, is_accident

ALIGNED = 8  # a GPU multiplies other widths with slower kernels
CLOSE_ENOUGH, TOO_FAR = 0.03, 0.05
WIDTHS_TO_TRY = 6
ROUND_WIDTHS = (16, 32, 48, 64, 96, *range(128, 4096, 64))  # for a layer that refuses another
PROBE_TOKENS = 16
# A student is refused as it is built, once it is this many times its budget and this large.
FAR_OVER, ALWAYS_BUILT = 8, 10**8
# Parameters are counted at this vocabulary at most, so that token tables do not eat the budget.
COUNTED_VOCABULARY = 256


@contextmanager
def _at_most(limit: int, design: Design, size: Size) -> Iterator[None]:
    """A layer declares its parameters before it fills them, so their memory is never touched."""
    total = 0

    def count(module: nn.Module, name: str, parameter: Tensor) -> None:
        nonlocal total
        if (total := total + parameter.numel()) > limit:
            raise InputError(
                f"{design.name} has over {limit:,} parameters, and {size.name} allows "
                f"{size.parameters:,}. Check its options."
            )

    with nn.modules.module.register_module_parameter_registration_hook(count):
        yield


def _distance(first: int, second: int) -> int:
    return abs(first - second)


def _hidden_step(shape: Shape) -> int:
    """So that the encoder's share of it is aligned too, unless that is too coarse to fit."""
    whole = ALIGNED * shape.width
    both = math.lcm(ALIGNED, whole // math.gcd(shape.encoder_width, whole))
    return next((step for step in (both, ALIGNED) if 4 * step <= shape.width), ALIGNED // 2)


def fit(design: Design, size: Size, vocabulary: int, words: tuple[str, ...] = ()) -> Fit:
    """The shape nearest the budget: the size's own width if `hidden` can make up the difference."""
    if design.backbone:  # which has its own size, so only what trains is counted
        shape = size.shape(vocabulary, words)
        trained = (p.numel() for p in build(design, shape).parameters() if p.requires_grad)
        return Fit(shape=shape, parameters=sum(trained))

    def measure(shape: Shape, **changes: int) -> Fit:
        counted = changes | {"vocabulary": min(vocabulary, COUNTED_VOCABULARY)}
        with _at_most(max(FAR_OVER * size.parameters, ALWAYS_BUILT), design, size):
            student = build(design, shape.evolve(**counted))
        parameters = sum(parameter.numel() for parameter in student.parameters())
        return Fit(shape=shape.evolve(**changes), parameters=parameters)

    def miss(fit: Fit) -> float:
        return abs(fit.parameters / size.parameters - 1)

    def at_width(shape: Shape) -> tuple[Fit, Fit]:
        """The best fit, and the one with the usual `hidden`."""
        narrow, wide = (measure(shape, hidden=shape.width * times) for times in (1, 2))
        if not (slope := (wide.parameters - narrow.parameters) / shape.width):
            return wide, wide
        hidden = shape.width + (size.parameters - narrow.parameters) / slope
        hidden, step = min(max(hidden, shape.width / 2), 32 * shape.width), _hidden_step(shape)
        return measure(shape, hidden=step * max(1, round(hidden / step))), wide

    shape, tried, refused = size.shape(vocabulary, words), dict[int, Fit](), dict[int, Exception]()
    wanted = shape.width
    while len(tried) < WIDTHS_TO_TRY and shape.width not in tried:
        try:
            tried[shape.width], wide = at_width(shape)
        except (AssertionError, ValueError) as error:  # as a layer refuses a width
            refused[shape.width] = error
            others = [x for x in ROUND_WIDTHS if x not in refused and 0.4 < x / wanted < 2.1]
            if not others or len(refused) > WIDTHS_TO_TRY:
                break
            shape = shape.evolve(width=min(others, key=partial(_distance, wanted)))
            continue
        if miss(tried[shape.width]) <= CLOSE_ENOUGH or not wide.parameters:
            break
        step = math.lcm(2 * shape.heads, ALIGNED if shape.width >= 4 * ALIGNED else 1)
        scale = min((size.parameters / wide.parameters) ** 0.5, 4)
        shape = shape.evolve(width=(wanted := step * max(1, round(shape.width * scale / step))))
    if not tried:
        raise next(iter(refused.values()))
    if miss(best := min(tried.values(), key=miss)) > TOO_FAR:  # so an aligned width will not do
        step = 2 * shape.heads * (1 if best.parameters < size.parameters else -1)
        with suppress(AssertionError, ValueError):
            if (width := best.shape.width + step) > 0 and width not in tried:
                return min(best, at_width(shape.evolve(width=width))[0], key=miss)
    return best


def fit_job(job: FitJob, context: WorkerContext) -> Fit:
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    books = torch.zeros(2, 0 if job.empty_books else PROBE_TOKENS, dtype=torch.long)
    refusal = (
        f"{job.design.name} cannot sit a gate {'of empty' if job.empty_books else 'with'} books"
    )
    try:
        with torch.no_grad():
            notebook = write(build(job.design, fitted.shape).eval(), books)
        if job.empty_books and any(entry.isnan().any() for entry in notebook.values()):
            raise InputError("its `write` gives NaN for one. Return a notebook to start from.")
    except InputError as error:
        raise InputError(f"{refusal}: {error}") from None
    except Exception as error:
        if job.empty_books and not is_accident(
            error
        ):  # any other failure is an outcome, which the first trial records
            raise InputError(f"{refusal}: its `write` fails on one, with {blame(error)}") from None
    return fitted


@torch.no_grad()
def state_job(job: StateJob, context: WorkerContext) -> StateSize:
    fitted = fit(job.design, job.size, job.vocabulary, job.words)
    student = build(job.design, fitted.shape).to(context.device).eval()
    book = torch.randint(job.vocabulary, (1, job.length), device=context.device)
    half, whole = (
        sum(entry.nbytes for entry in write(student, book[:, :length]).values())
        for length in (job.length // 2, job.length)
    )
    return StateSize(fit=fitted, bytes=whole, grows=whole > DEARER * half)
