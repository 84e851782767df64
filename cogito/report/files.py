"""Write a report or an export to the file that the user named."""

import codecs
import gzip
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from cogito.config.files import whole_file
from cogito.specs.base import InfrastructureError, InputError

# A program would take a file with such a name for a format that cogito never writes.
FOREIGN = (
    ".xlsx .xls .ods .tsv .parquet .feather .pkl .yaml .yml .xml "
    ".pdf .docx .png .svg .zip .xz .bz2 .zst"
)


def check_suffix(path: Path | None, others: tuple[str, ...], mend: str) -> None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix if path else ""
    if suffix in (*FOREIGN.split(), *others):
        raise InputError(f"-o {path}: this command does not write {suffix}. {mend}")


def is_csv(path: Path | None) -> bool:
    return path is not None and path.name.lower().endswith((".csv", ".csv.gz"))


@contextmanager
def writing(path: Path | None, database: Path) -> Iterator[IO[str]]:
    """Gzipped, if its name ends in .gz. Without a path, this is standard output."""
    if path is None:
        yield sys.stdout
        return
    if path.resolve() == database.resolve() or path.suffix.lower() == ".db":
        raise InputError(f"-o {path}: that is a database. Choose another name.")
    try:
        with ExitStack() as stack:
            # A pipe or a device is written to, and a link is followed. Neither is replaced.
            special = path.exists() and not path.is_file()
            sink: Any = stack.enter_context(
                path.open("wb") if special else whole_file(path.resolve())
            )
            if path.suffix.lower() == ".gz":
                sink = stack.enter_context(gzip.GzipFile(path.name, "wb", 6, sink))
            # Spreadsheets need the byte-order mark to know that a CSV file is UTF-8.
            yield cast(IO[str], codecs.getwriter("utf-8-sig" if is_csv(path) else "utf-8")(sink))
    except OSError as error:
        kind = (
            InputError
            if isinstance(error, FileNotFoundError | IsADirectoryError)
            else InfrastructureError
        )
        raise kind(f"-o {path}: {error.strerror}. Choose another place.") from None
