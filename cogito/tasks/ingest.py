"""Read the files of `--corpus`, and turn them into tokens."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from cogito.specs import hub
from cogito.specs.base import InputError
from cogito.specs.files import read_text
from cogito.tasks.corpus import SPELLING, Corpus, keep, packed

MAX_BYTES = 2**28
FEWEST_TOKENS = 2**15
# Of characters. Text has almost none that are control codes.
MOST_CONTROL = 0.001
SUFFIXES = (".txt", ".md", ".rst", ".text", ".txt.gz")
PIECE = 2**16


def is_hash(path: str | Path) -> bool:
    return re.fullmatch("[0-9a-f]{64}", str(path)) is not None


def read_corpus(paths: Sequence[str | Path], tokenizer: str | None) -> str | None:
    """The hash of these files' corpus. One that was read before may be named by its hash."""
    known = len(paths) == 1 and is_hash(paths[0])
    if tokenizer and (known or not paths):
        raise InputError("--tokenizer: it is only for a corpus's files. Name them, or remove it.")
    if known:
        packed(digest := str(paths[0]))
        return digest
    return prepare(paths, tokenizer) if paths else None


def prepare(paths: Sequence[str | Path], tokenizer: str | None) -> str:
    """Read these files and folders into the cache, and give the hash that names them."""
    files = [file for path in paths for file in _files(Path(path).expanduser())]
    text, size = [], 0
    for file in files:
        text.append(_read(file))
        if (size := size + len(text[-1])) > MAX_BYTES:
            raise InputError(f"--corpus {file}: past the limit of 256 MiB in all. Give less.")
    # One space stands for any run of them, so that line ends and wrapping change nothing.
    whole = unicodedata.normalize("NFC", re.sub(r"\s+", " ", " ".join(text)).strip())
    tokens, spelling, names = _with_tokenizer(whole, tokenizer) if tokenizer else _as_bytes(whole)
    if len(tokens) < FEWEST_TOKENS:
        found = f"only {len(tokens):,} tokens" if whole else "no text"
        raise InputError(
            f"--corpus {', '.join(map(str, paths))}: {found}. Give at least {FEWEST_TOKENS:,} "
            "tokens, so that training and scoring can each have their own."
        )
    used = np.union1d(np.flatnonzero(np.bincount(tokens)), spelling)
    numbers = np.zeros(used[-1] + 1, np.int32)
    numbers[used] = np.arange(len(used))
    corpus = Corpus(
        tokens=numbers[tokens],
        spelling=numbers[spelling],
        opens_word=np.array([names[token].startswith((" ", "Ġ", "▁")) for token in used]),
        ends_sentence=np.array([names[token].endswith((".", "!", "?")) for token in used]),
        characters=np.array([len(whole)], np.int64),
    )
    return keep(safetensors.numpy.save(vars(corpus)))


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    shown = (p for p in path.rglob("*") if not any(x[0] == "." for x in p.relative_to(path).parts))
    if found := sorted(p for p in shown if p.name.lower().endswith(SUFFIXES) and p.is_file()):
        return found
    raise InputError(
        f"--corpus {path}: no file in it ends in {', '.join(SUFFIXES)}. Name the files."
    )


def _read(path: Path) -> str:
    text = read_text(path, MAX_BYTES)
    if len(re.findall(r"[\x00-\x08\x0e-\x1f]", text[:PIECE])) > MOST_CONTROL * len(text[:PIECE]):
        raise InputError(
            f"--corpus {path}: not text: it is full of control codes. Give UTF-8 text."
        )
    return text


Tokenized = tuple[NDArray[np.int32], list[int], dict[int, str]]


def _as_bytes(text: str) -> Tokenized:
    tokens = np.frombuffer(text.encode(), np.uint8).astype(np.int32)
    return tokens, list(SPELLING.encode()), {byte: chr(byte) for byte in range(256)}


def _with_tokenizer(text: str, name: str) -> Tokenized:
    from tokenizers import Tokenizer

    given = Path(name).expanduser()
    path = given if given.is_file() else hub.fetch(hub.anchored(name), None, hub.TOKENIZER)
    try:
        tokenizer = Tokenizer.from_file(str(path if path.is_file() else path / "tokenizer.json"))
    except Exception as error:
        raise InputError(f"--tokenizer {name}: no tokenizer.json can be read ({error}).") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    pieces = re.findall(rf".{{1,{PIECE}}}(?= |$)|.{{{PIECE}}}", text)
    parts = [np.array(tokenizer.encode(x, add_special_tokens=False).ids, np.int32) for x in pieces]
    names = {token: word for word, token in tokenizer.get_vocab().items()}

    def token_of(character: str) -> int:
        # A character that the tokenizer has no token for gets a new one.
        forms = (" ", "Ġ", "▁") if character == " " else (character,)
        known = [token for token in map(tokenizer.token_to_id, forms) if token is not None]
        names.setdefault(token := known[0] if known else max(names) + 1, character)
        return token

    return np.concatenate([np.zeros(0, np.int32), *parts]), list(map(token_of, SPELLING)), names
