"""The `command` proposer: any program that reads the brief and prints a design."""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cogito.config.files import read_text
from cogito.config.yaml_loader import Document
from cogito.loop.context import ProposerContext
from cogito.loop.proposers import Settings, guard
from cogito.loop.proposers.brief import brief
from cogito.loop.proposers.external import ExternalProposer, Unavailable, redact
from cogito.loop.submission import proposal
from cogito.specs.base import InputError
from cogito.specs.loop import Proposal

MOST_PRINTED = 2**26  # bytes
FENCED = re.compile(r"^```(?:ya?ml|json)?[ \t]*\n(.*?)^```", re.DOTALL | re.MULTILINE)


class Command(ExternalProposer):
    name, takes = "command", ("command", "idea", "allow_code")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not settings.command:
            raise InputError("--proposer command needs --command.")
        try:
            self.words, self.timeout = shlex.split(settings.command), settings.reply_timeout
        except ValueError as error:
            raise InputError(f"--command: {error}. Quote it as for a shell.") from None
        if not (self.words and shutil.which(self.words[0])):
            raise InputError(f"--command: there is no program {''.join(self.words[:1])!r} to run.")

    def ask(self, context: ProposerContext, complaint: str) -> Proposal:
        printed = redact(self._run(brief(context) + complaint))
        document = Document.parse([printed, *FENCED.findall(printed)][-1], "the reply")
        if not isinstance(document.data, dict):
            raise InputError("the reply holds no design. Print YAML, alone or in a ```yaml block.")
        return proposal(document, Path("reply").absolute(), context, self.name)

    def _run(self, prompt: str) -> str:
        with tempfile.TemporaryDirectory() as folder:
            asked, answer, errors = (Path(folder, name) for name in ("brief", "reply", "errors"))
            asked.write_text(prompt, encoding="utf-8")
            with (
                answer.open("wb") as output,
                errors.open("wb") as log,
                subprocess.Popen(
                    [sys.executable, "-I", guard.__file__, str(asked), *self.words],
                    stdin=subprocess.PIPE,  # leaving this block closes it, which ends the program
                    stdout=output,
                    stderr=log,
                    start_new_session=True,
                ) as process,
            ):
                deadline = time.monotonic() + self.timeout
                while (status := process.poll()) is None:
                    if time.monotonic() > deadline:
                        raise Unavailable(f"no reply in {self.timeout:g} s")
                    if answer.stat().st_size + errors.stat().st_size > MOST_PRINTED:
                        raise Unavailable(f"it printed more than {MOST_PRINTED >> 20} MiB")
                    time.sleep(0.02)
            if status:
                said = redact(errors.read_text("utf-8", errors="replace")).strip()[-300:]
                raise Unavailable(f"it exited with status {status}. {said}")
            return read_text(answer)
