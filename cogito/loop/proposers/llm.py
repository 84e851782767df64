"""The `llm` proposer: a hosted model or any OpenAI-compatible server, through pydantic-ai."""

import asyncio
import os
import re
from contextlib import AsyncExitStack
from typing import Any, Literal

from openai import AsyncOpenAI
from pydantic import BaseModel, Field
from pydantic_ai import Agent, NativeOutput
from pydantic_ai.exceptions import ModelHTTPError, UnexpectedModelBehavior, UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.usage import RunUsage

from cogito.config.edits import Edit
from cogito.config.files import write_texts
from cogito.config.yaml_loader import Document
from cogito.loop.context import ProposerContext
from cogito.loop.proposers import Settings
from cogito.loop.proposers.brief import brief, options
from cogito.loop.proposers.external import ExternalProposer, Rejected, Unavailable, redact
from cogito.loop.submission import proposal
from cogito.specs.base import InputError, fingerprint
from cogito.specs.loop import Proposal

# For a server named by its address. A hosted provider's key is never sent to one.
SERVER_KEY = "COGITO_LLM_API_KEY"
REPLY_TOKENS = 16_000
PASSING = (408, 409, 429)  # the statuses below 500 that are worth another try


class Change(BaseModel):
    option: str
    value: int | float | bool | str | None


class Reply(BaseModel):
    """One experiment."""

    parent: int = Field(description="The number of the experiment to start from.")
    changes: list[Change] = Field(max_length=8)
    hypothesis: str = Field(max_length=400)
    refuted_if: str = Field(max_length=400)


class Python(BaseModel):
    kind: Literal["student", "mixer"]
    class_name: str
    source: str


class ReplyWithCode(Reply):
    """One experiment. With `python`, the changes are the options of its class."""

    python: Python | None = None
    edits: list[Edit] = Field(default=[], max_length=20, description="To the parent's files.")


class Llm(ExternalProposer):
    name, takes = "llm", ("model", "base_url", "idea", "allow_code")

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if not (model := settings.model):
            raise InputError("--proposer llm needs --model.")
        os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
        self.model, self.address, self.folder = model, settings.base_url, settings.folder
        self.timeout = settings.reply_timeout
        if self.address and not self.address.startswith(("http://", "https://")):
            raise InputError("--base-url: give a whole address, such as http://127.0.0.1:8080/v1.")
        try:
            self._connect()
        except (UserError, ValueError, ImportError) as error:
            mend = "Give PROVIDER:MODEL with its key in the environment, or add --base-url."
            cause = re.split(r"\.\s| or pass it", str(error))[0]  # the rest is for programmers
            raise InputError(redact(f"--model {model}: {cause}. {mend}")) from None

    def _connect(self) -> Model:
        if self.address:
            key = os.environ.get(SERVER_KEY) or "none"
            provider = OpenAIProvider(openai_client=AsyncOpenAI(base_url=self.address, api_key=key))
            model: Model = OpenAIChatModel(self.model, provider=provider)
        else:
            model = infer_model(self.model)
        client: Any = getattr(model, "client", None)
        if hasattr(client, "max_retries"):
            client.max_retries = 0  # each request is counted and bounded here instead
        return model

    def ask(self, context: ProposerContext, complaint: str) -> Proposal:
        usage, prompt = RunUsage(), brief(context, reply=False) + complaint
        form = _form(context)

        async def request() -> Any:
            output: Any = NativeOutput(form) if self.address else form
            async with AsyncExitStack() as stack:
                model = self._connect()
                if isinstance(model, OpenAIChatModel) and self.address:  # whose client is ours
                    stack.push_async_callback(model.client.close)
                agent = await stack.enter_async_context(Agent(model, output_type=output, retries=0))
                running = agent.run(
                    prompt, usage=usage, model_settings={"max_tokens": REPLY_TOKENS}
                )
                return (await asyncio.wait_for(running, self.timeout)).output

        try:
            reply = asyncio.run(request())
        except TimeoutError:
            raise Unavailable(f"no reply in {self.timeout:g} s") from None
        except ModelHTTPError as error:  # whose body may quote the key
            reason = f"the server answered with status {error.status_code}"
            if error.status_code < 500 and error.status_code not in PASSING:
                raise Rejected(f"{reason}. Check the key and the model's name") from None
            raise Unavailable(reason, getattr(error, "retry_after", None)) from None
        except UnexpectedModelBehavior as error:
            raise InputError(
                f"the reply does not fit the schema: {error.__cause__ or error}"
            ) from None
        except Exception as error:
            raise Unavailable(f"{type(error).__name__}: {error}") from None
        finally:
            self.tokens += usage.total_tokens
        return self._proposal(form.model_validate_json(redact(reply.model_dump_json())), context)

    def _proposal(self, reply: Reply, context: ProposerContext) -> Proposal:
        data = reply.model_dump(include={"parent", "hypothesis", "refuted_if"})
        changes = {change.option: change.value for change in reply.changes}
        if python := getattr(reply, "python", None):
            file = self.folder / f"proposed_{fingerprint(python.source)}.py"
            write_texts({file: python.source})
            data |= {python.kind: f"{file}:{python.class_name}", "options": changes}
        else:
            data |= {"changes": changes} | reply.model_dump(include={"edits"})
        return proposal(Document("the reply", data), self.folder / "reply", context, self.name)


def _form(context: ProposerContext) -> type[Reply]:
    """The schema names the options and parents that exist, for a server that can hold to it."""
    if context.allow_code:
        return ReplyWithCode
    names: Any = list(options(context))
    numbers: Any = [seen.number for seen in context.history]

    class KnownChange(Change):
        option: str = Field(json_schema_extra={"enum": names})

    class KnownReply(Reply):
        """One experiment."""

        parent: int = Field(json_schema_extra={"enum": numbers})
        changes: list[KnownChange] = Field(min_length=1, max_length=8)  # type: ignore[assignment]

    return KnownReply
