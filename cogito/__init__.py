"""Examine a neural memory beside three controls, and get a verdict.

The public names load on first use, so that the command line starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogito.api import check_design, load_exam, load_student, run_exam
    from cogito.report.document import ExamReport
    from cogito.specs.base import InputError
    from cogito.specs.size import Shape
    from cogito.students.contract import Notebook, Student
    from cogito.students.graft import Graft
    from cogito.tasks.task import Batch, Task

__all__ = [
    "Batch",
    "ExamReport",
    "Graft",
    "InputError",
    "Notebook",
    "Shape",
    "Student",
    "Task",
    "check_design",
    "load_exam",
    "load_student",
    "run_exam",
]

HOMES = {
    **dict.fromkeys(("check_design", "load_exam", "load_student", "run_exam"), "cogito.api"),
    **dict.fromkeys(("Notebook", "Student"), "cogito.students.contract"),
    **dict.fromkeys(("Batch", "Task"), "cogito.tasks.task"),
    "ExamReport": "cogito.report.document",
    "Graft": "cogito.students.graft",
    "InputError": "cogito.specs.base",
    "Shape": "cogito.specs.size",
}


def __getattr__(name: str) -> Any:
    if name not in HOMES:
        raise AttributeError(f"module 'cogito' has no attribute {name!r}")
    return getattr(import_module(HOMES[name]), name)
