"""Edit the Python of a design's snapshot, and show how two snapshots differ."""

import ast
import difflib
from collections.abc import Iterator, Sequence
from pathlib import Path

from cogito.specs.base import InputError, Spec, unknown
from cogito.specs.code import Code, Source
from cogito.specs.design import Design

LONGEST_DIFF = 20_000  # characters


class Edit(Spec):
    """`old` occurs once in the file, and gives way to `new`."""

    file: str
    old: str
    new: str


def file_name(source: Source) -> str:
    path = Path(source.path)
    return f"{path.parent.name}/{path.name}" if source.package_folder else path.name


def files(design: Design) -> dict[str, str]:
    """The text of each of its own modules. Two of one name are told apart by their modules."""
    return {name: source.text for name, _, _, source in _named(design)}


def _named(design: Design) -> Iterator[tuple[str, str, str, Source]]:
    found = [(kind, *x) for kind, code in design.own_code.items() for x in code.sources.items()]
    found = [x for x in found if x[2].path.endswith(".py") and not x[2].path.endswith(").py")]
    for kind, module, source in found:
        shared = len({x.path for *_, x in found if file_name(x) == file_name(source)}) > 1
        yield (
            f"{module.replace('.', '/')}.py" if shared else file_name(source),
            kind,
            module,
            source,
        )


def edited(design: Design, edits: Sequence[Edit]) -> Design:
    if not (texts := files(design)):
        raise InputError("edits: the parent has no Python of its own. Give a whole design.")
    for edit in edits:
        if edit.file not in texts:
            raise InputError(f"edits: {unknown('file', edit.file, texts)}")
        if (count := texts[edit.file].count(edit.old)) != 1:
            mend = "Quote more of it." if count else "Quote it exactly, with its indentation."
            raise InputError(f"edits: `old` occurs {count} times in {edit.file}. {mend}")
        texts[edit.file] = texts[edit.file].replace(edit.old, edit.new)
    for name in {edit.file for edit in edits}:
        try:
            ast.parse(texts[name])
        except SyntaxError as error:
            raise InputError(f"edits: {name}, line {error.lineno}: {error.msg}.") from None
    codes: dict[str, Code] = design.own_code
    for name, kind, module, source in _named(design):
        sources = codes[kind].sources | {module: Source(path=source.path, text=texts[name])}
        codes[kind] = codes[kind].evolve(sources=sources)
    return design.evolve(parts={role: codes.pop(role) for role in design.parts}, **codes)


def diff(parent: Design, child: Design) -> str:
    old, new = files(parent), files(child)
    lines = (
        line
        for name in old | new
        for line in difflib.unified_diff(
            old.get(name, "").splitlines(), new.get(name, "").splitlines(), name, name, lineterm=""
        )
    )
    text = "\n".join(lines)
    return text if len(text) <= LONGEST_DIFF else f"{text[:LONGEST_DIFF]}\n..."
