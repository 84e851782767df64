"""The users' Python. Each module's text is stored once, and bodies name it by its hash."""

import hashlib
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from sqlalchemy.dialects.sqlite import insert
from sqlmodel import Session, select

from cogito.specs.base import Spec
from cogito.store.tables import SourceRow


def keep_texts(session: Session, texts: Mapping[str, str]) -> None:
    if rows := [{"sha256": digest, "text": text} for digest, text in texts.items()]:
        session.connection().execute(insert(SourceRow).on_conflict_do_nothing(), rows)


def body_of(session: Session, value: Spec, **options: Any) -> str:
    """Its JSON, once the texts that this names are stored."""
    texts: dict[str, str] = {}
    body = value.model_dump_json(context=texts, **options)
    keep_texts(session, texts)
    return body


def text_finder(session: Session) -> Callable[[str], str]:
    """The context in which a body is validated."""

    @cache
    def find(digest: str) -> str:
        text = session.exec(select(SourceRow.text).where(SourceRow.sha256 == digest)).first()
        if text is None or hashlib.sha256(text.encode()).hexdigest() != digest:
            raise ValueError(f"the source {digest[:12]} is missing or altered")
        return text

    return find
