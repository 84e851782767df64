"""The examples of docs/extending.md, in a copy of cogito."""

import csv
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from textwrap import indent

import yaml

from cogito.config.children import PACKAGE
from tests.kit import pocket_gate

EXAMPLE = re.compile(r"```\w+\n# ([\w./]+)(?:, before: (.*))?\n((?s:.*?))```")


def cogito(*words):
    paths = os.pathsep.join([str(Path.cwd()), os.environ["PYTHONPATH"]])
    command, environment = [sys.executable, "-m", "cogito", *words], {"PYTHONPATH": paths}
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_each_example_works_as_written():
    for folder in (PACKAGE, PACKAGE.parent / "gates", PACKAGE.parent / "designs"):
        shutil.copytree(folder, folder.name)
    examples = EXAMPLE.findall((PACKAGE.parent / "docs" / "extending.md").read_text())
    assert len(examples) == 8
    for name, before, code in examples:
        text = Path(name).read_text() if Path(name).exists() else ""
        assert not before or text.count(f"\n{before}") == 1
        code = indent(code, before.removesuffix(before.lstrip()))
        text = text.replace(f"\n{before}", f"\n{code}{before}") if before else text + code
        Path(name).write_text(text)
    gate = yaml.safe_load(Path(pocket_gate(steps=2, extension=0)).read_text())
    gate["rules"] |= {"gap_to_close": 1e-9, "highest_floor": 1}
    gate["sizes"][0]["parameters"] = "16K"
    Path("g.yaml").write_text(yaml.safe_dump(gate))
    loop = ["loop", "--from", "sharp.yaml", "--gate", "g.yaml", "--proposer", "cooler.py:Cooler"]
    start, cooler = json.loads(cogito(*loop, "--max-exams", "2", "--json"))["experiments"]
    assert cooler["change"] == {"read.temperature": 0.4} and cooler["provisional"]
    assert start["outcome"] == "start" and not cooler["fallback"]
    script = f"""
import cogito
from cogito.analysis.results import Evidence
from cogito.analysis.rules import all_rulings
from cogito.config.load_design import load_design

exam = cogito.api.open_runs().exam("last")
assert load_design({cooler["file"]!r}).fingerprint == exam.request.design.fingerprint
assert load_design("cells", ["writer={{kind: mean}}"]).options["writer"]["tokens_per_note"] == 2
assert [x.reason for x in all_rulings(Evidence(exam))] == ["copy is too rarely exact."]
shown = cogito.load_exam()
assert shown.model_dump()["levels"][0]["arms"]["candidate"]["worst_book"] == 0
assert "the worst book&#39;s accuracy" in cogito.api.html_report(shown)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    rows = csv.DictReader(cogito("export", "--format", "csv").splitlines())
    assert {row["worst_book"] for row in rows} == {"0.0"}
