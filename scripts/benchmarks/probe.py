"""Do one piece of work for each line of input, in whichever cogito is first on the path.

It needs only what every released version's benchmarks have.
"""

import sys
from collections.abc import Callable
from functools import cache, partial

import torch

from benchmarks.students import SCALE, Case, Machine
from cogito.trial.hardware import tune_process

try:
    from cogito.trial.products import quickest_products as products
except ImportError:
    from contextlib import nullcontext as products  # type: ignore[assignment]


@cache
def work(machine: Machine, kind: str, design: str, rows: str, length: str) -> Callable[[], object]:
    case = Case(machine, design)
    if kind == "step":
        batch = case.stream.batch(0, int(rows), int(length))
        return partial(case.learner(case.precision).step, batch, SCALE)
    book = torch.randint(4, (int(rows), int(length)), device=sys.argv[1])
    student = case.student().eval()

    def write() -> None:
        with torch.no_grad(), products(book):
            student.write(book)

    return write


def main() -> None:
    machine = Machine(sys.argv[1])
    tune_process()
    for line in sys.stdin:
        work(machine, *line.split())()
        if sys.argv[1] != "cpu":
            torch.cuda.synchronize(sys.argv[1])
        print("done", flush=True)


if __name__ == "__main__":
    main()
