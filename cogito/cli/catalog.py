"""Commands about the designs and gates that ship with cogito."""

from cogito.cli import options


def designs(json: options.Json = False) -> None:
    """List the shipped designs."""
    from cogito.cli.console import emit, table
    from cogito.specs.catalog import shipped
    from cogito.specs.design import load_design

    grid, document = table("design", "gate", "what it is"), []
    for name in shipped("design"):
        design = load_design(name)
        grid.add_row(name, design.gate, design.description)
        fields = design.model_dump(exclude={"student", "mixer"})
        document.append(fields | {"fingerprint": design.fingerprint})
    grid.columns[0].no_wrap = True
    emit(document, json, grid)


def gates(json: options.Json = False) -> None:
    """List the shipped gates and their levels."""
    from cogito.cli.console import emit, table
    from cogito.specs.base import length_label
    from cogito.specs.catalog import shipped
    from cogito.tasks.ladder import load_gate

    grids, document = [], []
    for name, path in shipped("gate").items():
        gate = load_gate(name)
        title = f"{name}: {gate.description}"
        grids.append(table("level", "role", ">tokens", ">bits", "what it asks", title=title))
        grids[-1].columns[0].no_wrap = True
        for level in gate.levels:
            prize, length = f"{level.prize_bits:.3g}", length_label(level.length)
            grids[-1].add_row(level.name, level.role, length, prize, level.description)
        levels = [level.model_dump(exclude={"task": {"code"}}) for level in gate.levels]
        fields = gate.model_dump(exclude={"controls", "levels"})
        document.append(fields | {"levels": levels, "fingerprint": gate.fingerprint, "path": path})
    emit(document, json, *grids)
