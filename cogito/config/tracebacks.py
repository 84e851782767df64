"""Place an error, a hang or a crash in the user's own code."""

import linecache
import re
import traceback
from collections.abc import Mapping, Sequence

from cogito.config.snapshot import is_users

Frame = tuple[str, int, str]  # a file, a line and a function
PHASES = {"<module>": "at import", "__init__": "in its constructor"}


def blame(error: BaseException) -> str:
    """An exception in a line or two, placed in the user's file if it passed through one."""
    text = "".join(traceback.format_exception_only(error)).strip()
    stack = traceback.walk_tb(error.__traceback__)
    frames = [(frame.f_code.co_filename, line, frame.f_code.co_name) for frame, line in stack]
    if not (frames := [frame for frame in frames if is_users(frame[0])]):
        return text
    if isinstance(error, SystemExit):
        text = f"it called sys.exit({error.code!r}) {_phase(frames)}"
    path, line, _ = frames[-1]
    return f"{path}, line {line}: {text}\n    {linecache.getline(path, line).strip()}"


def stuck_at(dump: str, texts: Mapping[str, str]) -> str:
    """Where faulthandler's dump of a stack stands in these sources, which are given by path."""
    escaped = {path.encode("ascii", "backslashreplace").decode(): path for path in texts}
    found = re.findall(r'^  File "(.*)", line (\d+) in (.*)$', dump, re.MULTILINE)[::-1]
    frames = [(escaped[path], int(line), name) for path, line, name in found if path in escaped]
    if not frames:
        return ""
    path, line, _ = frames[-1]
    code = "".join(texts[path].split("\n")[line - 1 : line]).strip()
    return f" {_phase(frames)}, at {path}, line {line} (`{code}`)"


def _phase(frames: Sequence[Frame]) -> str:
    """By the outermost frame, which is what cogito called."""
    return PHASES.get(frames[0][2], f"in `{frames[0][2]}`")
