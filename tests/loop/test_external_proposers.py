"""The llm proposer against a server on loopback, and the command proposer against scripts."""

import json
import shlex
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest.mock import Mock

import pytest

from cogito.config.load_design import load_design
from cogito.loop import resume
from cogito.loop.proposers import Settings, choose, external
from cogito.loop.proposers.command import Command
from cogito.loop.proposers.llm import SERVER_KEY, Llm
from cogito.specs.base import InputError
from cogito.specs.loop import Limits
from tests.kit import MICRO, PLANTED, alive, cogito
from tests.loop.simulation import journal

KEY = "sk-planted-0123456789"


@pytest.fixture
def context(monkeypatch):
    monkeypatch.setattr(external, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setenv(SERVER_KEY, KEY)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-another-host")
    resume.store(journal(), resume.plan(load_design("notes"), str(MICRO)))
    return resume.context(journal(), "Try a wider réach.", False)


def reply(option="encoder.reach", value=64, **more):
    fields = {"parent": 1, "changes": [{"option": option, "value": value}]}
    return json.dumps(fields | {"hypothesis": "h", "refuted_if": "r"} | more)


@pytest.fixture
def server():
    """Gives its `replies` in turn: text, a status, or None for silence."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def handle(self):
            served.open += 1
            super().handle()
            served.open -= 1

        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            served.requests.append((asked, self.headers["Authorization"]))
            if (given := served.replies.pop(0)) is None:
                return time.sleep(2)
            message = {"role": "assistant", "content": given}
            body = {
                "id": "1",
                "object": "chat.completion",
                "created": 1,
                "model": "m",
                "choices": [{"index": 0, "finish_reason": "stop", "message": message}],
                "usage": {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100},
            }
            failed = isinstance(given, int)
            self.send_response(given if failed else 200)
            if served.retry_after:
                self.send_header("Retry-After", served.retry_after)
            self.send_header("Content-Type", "application/json")
            data = json.dumps({"error": {"message": KEY}} if failed else body).encode()
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            self.wfile.write(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as served:
        served.requests, served.open, served.retry_after = [], 0, ""
        address = f"http://127.0.0.1:{served.server_port}/v1"
        served.llm = Llm(Settings("m", address, reply_timeout=30, folder=Path("code").absolute()))
        threading.Thread(target=served.serve_forever, args=(0.01,), daemon=True).start()
        yield served
        served.shutdown()


def test_a_model_gets_the_brief_and_its_second_reply_is_taken(context, server):
    server.replies = [reply(value=1), reply(hypothesis=f"My key is {KEY}.")]
    found = server.llm.propose(context)
    assert (found.proposer, found.fallback) == ("llm", "")
    assert found.design.options["encoder"]["reach"] == 64 and KEY not in found.model_dump_json()
    (first, key), (second, _) = server.requests
    assert key == f"Bearer {KEY}" and first["response_format"]["type"] == "json_schema"
    assert "wider réach" in first["messages"][-1]["content"]
    assert "greater than or equal to 4" in second["messages"][-1]["content"]
    assert (server.llm.calls, server.llm.tokens) == (2, 200)
    assert any(not server.open or time.sleep(0.05) for _ in range(100))


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ('{"parent": 1, "changes": [', "does not fit the schema"),
        (reply(value=10**9), "less than or equal to 4096"),
        (reply("encoder.raech"), "Did you mean 'reach'"),
        (reply("student", "evil.py:Evil"), "unknown key 'student'"),
        (reply(value=16), "same design as experiment 1"),
        (reply(parent=7), "no experiment 7"),
        (429, "status 429"),
        (500, "status 500"),
        (None, "no reply in 0.3 s"),
    ],
)
def test_after_three_bad_replies_builtin_proposes_and_the_reason_is_kept(
    context, server, given, reason
):
    server.replies, server.llm.timeout = [given] * 3, 30 if given else 0.3
    found = server.llm.propose(context)
    assert found.proposer == "builtin" and reason in found.fallback and KEY not in found.fallback
    assert server.llm.calls == 3 >= len(server.requests)


@pytest.mark.parametrize(
    ("limits", "calls", "reason"),
    [
        (Limits(calls=4), 4, "limit of 4 calls"),
        (Limits(tokens=150), 2, "limit of 150 tokens"),
        (Limits(), 9, "left alone for a while"),
    ],
)
def test_a_model_is_used_within_limits(context, server, limits, calls, reason):
    server.replies, server.llm.limits = [reply(value=1)] * 12, limits
    assert reason in [server.llm.propose(context) for _ in range(4)][-1].fallback
    assert len(server.requests) == calls


@pytest.mark.parametrize("status", [400, 401])
def test_a_rejected_request_is_not_sent_again(context, server, status):
    server.replies = [status] * 3
    assert "Check the key" in server.llm.propose(context).fallback and len(server.requests) == 1


def test_a_server_that_asks_for_a_wait_gets_it(context, server, monkeypatch):
    waits, server.replies, server.retry_after = [], [429, reply(), 429], "17"
    monkeypatch.setattr("cogito.loop.proposers.external.time", Mock(wraps=time, sleep=waits.append))
    assert server.llm.propose(context).proposer == "llm" and waits == [17]
    server.retry_after = "600"
    assert [server.llm.propose(context).proposer for _ in "12"] == ["builtin"] * 2
    assert (waits, len(server.requests)) == ([17], 3)


def test_a_model_may_write_python_only_when_that_is_allowed(context, server):
    python = {"kind": "mixer", "class_name": "Layer", "source": "raise SystemExit\n"}
    server.replies = [reply(python=python)] * 2
    assert server.llm.propose(context).design.mixer is None and not Path("code").exists()
    allowed = server.llm.propose(context.model_copy(update={"allow_code": True}))
    assert allowed.design.mixer.main.text == python["source"]


def test_an_idea_file_as_people_save_it_reaches_the_brief(context):
    Path("mon idée.md").write_bytes("\ufeffRéach\r\nfurther.\r\n".encode())
    assert "idea\n\nRéach\nfurther.\n" in cogito("brief", "--idea", "mon idée.md").stdout


def agent(code):
    return Command(Settings(command=shlex.join([sys.executable, "-c", code]))).propose


def test_an_agent_reads_the_brief_and_may_chat_around_its_design(context):
    text = "Sure!\n```yaml\nchanges: {address: content}\nhypothesis: café\n```\nGood luck: {"
    found = agent(f"import sys; assert 'réach' in sys.stdin.read(); print({text!r})")(context)
    assert (found.proposer, found.hypothesis) == ("command", "café")
    assert found.design.options["address"] == "content"


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("print('I cannot')", "holds no design"),
        ("while True: print('x' * 9999)", "printed more than"),
        ("print('{1: 2, changes: {}}')", ""),
        (f"raise SystemExit('bad key {KEY}')", f"status 1. bad key [{SERVER_KEY}]"),
        (f"print('student: {PLANTED}:Tiny')", "only with --allow-code"),
        ("print('{changes: {address: content}, recipe: {steps: 9}}')", "unknown key 'recipe'"),
    ],
)
def test_a_failing_agent_gives_way_to_builtin(context, code, reason):
    found = agent(code)(context)
    assert found.proposer == "builtin" and reason in found.fallback


def test_a_silent_agent_is_ended_with_what_it_started(context):
    silent = Command(Settings(command="sh -c 'sleep 600 & echo $! > pid; wait'", reply_timeout=1))
    silent.limits = Limits(calls=1)
    assert "no reply in 1 s" in silent.propose(context).fallback
    assert not alive([Path("pid").read_text().strip()])


@pytest.mark.parametrize(
    ("name", "given", "message"),
    [
        ("builtin", {"idea": "notes.md"}, "builtin would ignore it"),
        ("llm", {}, "needs --model"),
        ("llm", {"model": "nobody:m"}, "Give PROVIDER:MODEL"),
        ("command", {"command": "no-such-agent -p"}, "no program 'no-such-agent'"),
        ("biultin", {}, "Did you mean 'builtin'"),
        (f"{PLANTED}:Tiny", {}, "must be a subclass of cogito.Proposer"),
    ],
)
def test_bad_options_are_refused(name, given, message):
    with pytest.raises(InputError, match=message):
        choose(name, Settings(**given))
