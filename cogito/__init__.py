"""Examine a neural memory beside three controls, and get a verdict.

The public names load on first use, so that the command line starts without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cogito import api
    from cogito.api import check_design, load_exam, load_student, run_exam
    from cogito.loop.proposers import Proposer
    from cogito.report.document import ExamReport
    from cogito.specs.base import InputError
    from cogito.specs.size import Shape
    from cogito.students.contract import Notebook, Student
    from cogito.students.ledger.graft import Graft
    from cogito.students.notebook.reads import NotebookRead
    from cogito.students.notebook.writers import Writer
    from cogito.tasks.task import Batch, Task

__all__ = ["Batch", "ExamReport", "Graft", "InputError", "Notebook", "NotebookRead", "Proposer"]
__all__ += ["Shape", "Student", "Task", "Writer", "api", "check_design", "load_exam"]
__all__ += ["load_student", "run_exam"]

HOMES = {
    **dict.fromkeys(("check_design", "load_exam", "load_student", "run_exam"), "cogito.api"),
    **dict.fromkeys(("Notebook", "Student"), "cogito.students.contract"),
    **dict.fromkeys(("Batch", "Task"), "cogito.tasks.task"),
    "ExamReport": "cogito.report.document",
    "Graft": "cogito.students.ledger.graft",
    "InputError": "cogito.specs.base",
    "NotebookRead": "cogito.students.notebook.reads",
    "Proposer": "cogito.loop.proposers",
    "Writer": "cogito.students.notebook.writers",
    "Shape": "cogito.specs.size",
}


def __getattr__(name: str) -> Any:
    if name == "api":
        return import_module("cogito.api")
    if name not in HOMES:
        raise AttributeError(f"module 'cogito' has no attribute {name!r}")
    return getattr(import_module(HOMES[name]), name)
