"""Find a pretrained model's files, in a folder or on the Hugging Face hub. No code is fetched."""

import hashlib
from functools import cache
from pathlib import Path

from cogito.specs.base import InputError, fingerprint

TOKENIZER = ("*.json", "*.txt", "*.model")
MODEL = (*TOKENIZER, "*.safetensors")


def anchored(name: str, beside: Path = Path()) -> str:
    """A folder's full path, so that it holds anywhere. Anything else is left as it is."""
    folders = (root / Path(name).expanduser() for root in (beside, Path()))
    return next((str(folder.resolve()) for folder in folders if folder.is_dir()), name)


@cache
def fetch(name: str, revision: str | None = None, files: tuple[str, ...] = MODEL) -> Path:
    if Path(name).is_dir():
        return Path(name)
    from huggingface_hub import errors, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(files)))
    except errors.HFValidationError:
        problem = "no such folder, and not a name on the hub. Check the path."
    except errors.LocalEntryNotFoundError as error:
        problem = (
            f"it is not in the cache, and the hub did not give it ({_first(error.__cause__)}). "
            "Check the name and the network, or name a folder that holds it."
        )
    except (errors.HfHubHTTPError, OSError) as error:
        problem = (
            f"the hub did not give it ({_first(error)}). "
            "Check the name and the revision, and set HF_TOKEN if it is gated."
        )
    except Exception as error:  # of the hub's HTTP library, which differs between its versions
        cause = f"{type(error).__name__}: {_first(error)}"
        problem = f"the download failed ({cause}). Check the network and any proxy, and try again."
    raise InputError(f"{name}: {problem}")


def _first(error: BaseException | None) -> str:
    return str(error or "offline").strip().partition("\n")[0][:120].rstrip(".")


def pin(name: str, revision: str | None) -> str:
    """What identifies the weights: the hub's commit, or a hash of the folder's files."""
    folder = fetch(name, revision)
    if not (folder / "config.json").is_file() or not any(folder.glob("*.safetensors")):
        raise InputError(
            f"{name}: a backbone needs config.json and weights as .safetensors, because pickled "
            "weights can run code. Save it with save_pretrained()."
        )
    if not Path(name).is_dir():
        return folder.name
    if revision not in (None, digest := _hash(folder)):
        raise InputError(f"{name}: its files have the revision {digest}, and not {revision}.")
    return digest


def _hash(folder: Path) -> str:
    digests = []
    for path in sorted(path for pattern in MODEL for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digests.append(hashlib.file_digest(file, "sha256").hexdigest())
    return fingerprint(digests)
