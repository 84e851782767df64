"""Read the files of `--corpus`, and turn them into tokens."""

import codecs
import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from cogito.config import hub
from cogito.config.files import text_lines
from cogito.specs.base import InputError
from cogito.tasks.corpus import SPELLING, Corpus, keep, verified
from cogito.tasks.repeats import drop_repeats

MAX_BYTES = 2**28
FEWEST_TOKENS = 2**15
# Of characters. Text has almost none that are control codes.
MOST_CONTROL = 0.001
SUFFIXES = (".txt", ".md", ".rst", ".text", ".txt.gz")
JSON_LINES = (".jsonl", ".ndjson", ".jsonl.gz", ".ndjson.gz")
NOT_PROSE = (".json", ".csv", ".tsv", ".ipynb")
PIECE, BLOCK = 2**16, 2**20
# Up to here tokens are stored as int32, which is part of the hash that stored exams know.
MOST_WIDE_TOKENS = 2**24


def is_hash(path: str | Path) -> bool:
    return re.fullmatch("[0-9a-f]{64}", str(path)) is not None


def read_corpus(paths: Sequence[str | Path], tokenizer: str | None) -> str | None:
    """The hash of these files' corpus. One that was read before may be named by its hash."""
    known = len(paths) == 1 and is_hash(paths[0])
    if tokenizer and (known or not paths):
        raise InputError("--tokenizer: it is only for a corpus's files. Name them, or remove it.")
    if known:
        verified(digest := str(paths[0]))
        return digest
    return prepare(paths, tokenizer) if paths else None


def prepare(paths: Sequence[str | Path], tokenizer: str | None) -> str:
    """Read these files and folders into the cache, and give the hash that names them."""
    files = [file for path in paths for file in _files(Path(path).expanduser())]
    text = bytearray()
    for file in dict.fromkeys(files):
        for piece in _pieces(file):
            # One space stands for any run of them, so that line ends and wrapping change nothing.
            if words := " ".join(piece.split()):
                text += unicodedata.normalize("NFC", f" {words}" if text else words).encode()
            if len(text) > MAX_BYTES:
                raise InputError(f"--corpus {file}: past the limit of 256 MiB in all. Give less.")
    read = len(text)
    drop_repeats(text)
    characters = sum(len(piece) for piece in _decoded(text))
    tokens, spelling, names = _with_tokenizer(text, tokenizer) if tokenizer else _as_bytes(text)
    if len(tokens) < FEWEST_TOKENS:
        found = f"only {len(tokens):,} tokens" if text else "no text"
        found += " once its repeated passages are left out" * (len(text) < read)
        raise InputError(
            f"--corpus {', '.join(map(str, paths))}: {found}. Give at least {FEWEST_TOKENS:,} "
            "tokens, so that training and scoring can each have their own."
        )
    blocks = np.array_split(tokens, 1 + len(tokens) // BLOCK)
    used = reduce(np.union1d, (np.flatnonzero(np.bincount(x)) for x in blocks), np.unique(spelling))
    numbers = np.zeros(used[-1] + 1, np.int32)
    numbers[used] = np.arange(len(used))
    for block in blocks:
        block[:] = numbers[block]
    corpus = Corpus(
        tokens=tokens.astype(np.int32) if len(tokens) <= MOST_WIDE_TOKENS else tokens,
        spelling=numbers[spelling],
        opens_word=np.array([names[token].startswith((" ", "Ġ", "▁")) for token in used]),
        ends_sentence=np.array([names[token].endswith((".", "!", "?")) for token in used]),
        characters=np.array([characters], np.int64),
    )
    return keep(corpus)


def _files(path: Path) -> list[Path]:
    """Of a folder, its text files, or if it has none its JSON Lines."""
    if not path.is_dir():
        return [path]
    shown = [p for p in path.rglob("*") if not any(x[0] == "." for x in p.relative_to(path).parts)]
    for suffixes in (SUFFIXES, JSON_LINES):
        if found := sorted(p for p in shown if p.name.lower().endswith(suffixes) and p.is_file()):
            return found
    raise InputError(
        f"--corpus {path}: no file in it ends in {', '.join(SUFFIXES)} or .jsonl. Name the files."
    )


def _pieces(path: Path) -> Iterator[str]:
    """A file's text, cut between words."""
    name = path.name.lower()
    if name.removesuffix(".gz").endswith(NOT_PROSE):
        raise InputError(
            f"--corpus {path}: its structure would be read as prose. Give plain text, or "
            ".jsonl with a `text` field on each line."
        )
    if name.endswith(JSON_LINES):
        numbered = enumerate(text_lines(path, MAX_BYTES), 1)
        yield from (_record(line, f"{path}, line {n}") for n, line in numbered if line.strip())
        return
    rest = ""
    for number, block in enumerate(text_lines(path, MAX_BYTES, BLOCK)):
        start = "" if number else block[:PIECE]
        if len(re.findall(r"[\x00-\x08\x0e-\x1f]", start)) > MOST_CONTROL * len(start):
            raise InputError(
                f"--corpus {path}: not text: it is full of control codes. Give UTF-8 text."
            )
        cut = max(map(block.rfind, " \n")) + 1
        yield rest + block[:cut] if cut else ""
        rest = block[cut:] if cut else rest + block
    yield rest


def _record(line: str, place: str) -> str:
    with suppress(ValueError, AttributeError):
        if isinstance(text := from_json(line).get("text"), str):
            return text
    raise InputError(f'--corpus {place}: expected a JSON object such as {{"text": "..."}}.')


def _decoded(text: bytearray) -> Iterator[str]:
    blocks = (bytes(text[start : start + BLOCK]) for start in range(0, len(text), BLOCK))
    return codecs.iterdecode(blocks, "utf-8")


Tokenized = tuple[NDArray[np.integer], list[int], dict[int, str]]


def _as_bytes(text: bytearray) -> Tokenized:
    tokens = np.frombuffer(text, np.uint8)
    return tokens, list(SPELLING.encode()), {byte: chr(byte) for byte in range(256)}


def _with_tokenizer(text: bytearray, name: str) -> Tokenized:
    from tokenizers import Tokenizer

    given = Path(name).expanduser()
    path = given if given.is_file() else hub.fetch(hub.anchored(name), None, hub.TOKENIZER)
    try:
        tokenizer = Tokenizer.from_file(str(path if path.is_file() else path / "tokenizer.json"))
    except Exception as error:
        raise InputError(f"--tokenizer {name}: no tokenizer.json can be read ({error}).") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    pieces = (x[0] for x in re.finditer(rf".{{1,{PIECE}}}(?= |$)|.{{{PIECE}}}", text.decode()))
    parts = [np.array(tokenizer.encode(x, add_special_tokens=False).ids, np.int32) for x in pieces]
    names = {token: word for word, token in tokenizer.get_vocab().items()}

    def token_of(character: str) -> int:
        # A character that the tokenizer has no token for gets a new one.
        forms = (" ", "Ġ", "▁") if character == " " else (character,)
        known = [token for token in map(tokenizer.token_to_id, forms) if token is not None]
        names.setdefault(token := known[0] if known else max(names) + 1, character)
        return token

    return np.concatenate([np.zeros(0, np.int32), *parts]), list(map(token_of, SPELLING)), names
