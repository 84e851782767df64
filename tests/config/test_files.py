from pathlib import Path

import pytest

from cogito.config.catalog import shipped
from cogito.config.load_design import load_design
from cogito.specs.base import InputError, parse_length

CLEAN = "name: mine\nstudent: notebook\nstep_scale: 0.001\noptions:\n  writer:\n    kind: cells\n"


def design(text, *overrides, name="mine.yaml"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_design(name, overrides)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("0.001", "1e-3"),
        "---\n# café\n" + CLEAN.rstrip(),
        CLEAN + "    heads: 8\n",
        CLEAN + "description:\n",
        CLEAN.replace("mine", "another name"),
    ],
)
def test_a_file_as_people_save_it_is_the_same_design(text):
    assert design(text, name="my désign.yml").fingerprint == design(CLEAN).fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN + "    haeds: 4\n",
            "line 7: options.writer.haeds: unknown key 'haeds'. Did you mean",
        ),
        (CLEAN + "name: again\n", "line 7: the key 'name' is given twice"),
        (CLEAN + "\theads: 4\n", "line 7: YAML does not allow a tab"),
        (
            CLEAN + "    heads: 3\n",
            "line 7: options.writer.heads: should be 1, 2, 4, 8 or 16, not 3",
        ),
        (CLEAN + "    rounds: 3\n", "unknown key 'rounds'"),
        (CLEAN.replace("cells", "cell"), "line 6: options.writer.kind: .* Did you mean 'cells'"),
        (CLEAN.replace("student", "studnet"), "line 2: studnet: .* Did you mean 'student'"),
        (CLEAN.replace("notebook", "nope.py:X"), "line 2: student: .*nope.py: No such file"),
        (CLEAN + "hf: mamba2\n", "line 7: hf: give exactly one of"),
        (CLEAN + "gate: quik\n", "line 7: gate: .* Did you mean 'quick'"),
        (CLEAN.replace("0.001", ".nan"), "line 3: step_scale: should be a finite number"),
        (CLEAN.replace("mine", '"\\e[2J"'), "name: should hold no control characters"),
        (CLEAN.replace("name: ", "name:\xa0"), "no-break space"),
        ("", "expected lines of `key: value`"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        ("a: !!python/object/apply:os.getcwd []", "not valid YAML"),
        ("a: " + "[" * 5000, "nested more than 20"),
        ("a: &a [*a]", "nested more than 20"),
        ("#" * 2**21, "larger than the limit"),
    ],
    ids=lambda value: repr(value[-24:]),
)
def test_a_fault_is_named_with_its_place(text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        design(text)


def test_aliases_cannot_blow_up():
    lines = ["a0: &a0 [x, x]"] + [f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9}]" for n in range(1, 12)]
    with pytest.raises(InputError, match="expands to more than"):
        design("\n".join(lines))


def test_overrides_go_over_the_file_and_take_the_blame():
    changed = design(CLEAN, "writer.heads=4", "step_scale=2", "read={kind: top-k}")
    assert (changed.options["writer"]["heads"], changed.step_scale) == (4, 2)
    assert changed.options["read"] == {"kind": "top-k", "slots": 32}
    with pytest.raises(InputError, match=r"^--set writer.heads=x: options.writer.heads"):
        design(CLEAN, "writer.heads=x")
    with pytest.raises(InputError, match="KEY=VALUE"):
        design(CLEAN, "writer.heads")


def test_a_part_can_be_tuned_without_naming_its_kind():
    bare = "name: mine\nstudent: notebook\n"
    assert design(bare, "writer.heads=4").options["writer"]["kind"] == "cells"


def test_editing_the_python_or_what_it_imports_changes_the_fingerprint():
    Path("layer.py").write_text("import my_helper\nclass A: pass\n")
    Path("my_helper.py").write_text("WIDTH = 1\n")
    text = "name: mine\nmixer: layer.py:A\n"
    first = design(text).fingerprint
    Path("my_helper.py").write_text("WIDTH = 2\n")
    second = design(text).fingerprint
    Path("layer.py").write_bytes(b"import my_helper\r\nclass A: pass\r\n")
    assert first != second == design(text).fingerprint
    Path("layer.py").write_text("import my_helper\nclass A: x = 1\n")
    assert design(text).fingerprint != second


def test_a_syntax_error_is_placed_in_the_users_file():
    Path("layer.py").write_text("x = 1\ndef broken(:\n")
    with pytest.raises(InputError, match=r"layer.py, line 2"):
        design("name: mine\nmixer: layer.py:A\n")


@pytest.mark.parametrize("text", ["128K", "128k", "131072", "131,072", "0.125M"])
def test_lengths(text):
    assert parse_length("--to", text) == 131072


@pytest.mark.parametrize("text", ["0", "-1", "1G", "65M", "1,5K", "1.3"])
def test_bad_lengths(text):
    with pytest.raises(InputError, match="give a length"):
        parse_length("--to", text)


def test_shipped_designs_are_named_for_their_files_and_all_differ():
    designs = {name: load_design(name) for name in shipped("design")}
    assert all(design.name == name for name, design in designs.items())
    assert len({design.fingerprint for design in designs.values()}) == len(designs)
