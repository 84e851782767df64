"""Place an error in the user's own code."""

import linecache
import traceback

from cogito.specs.sources import is_users


def blame(error: BaseException) -> str:
    """An exception in a line or two, placed in the user's file if it passed through one."""
    text = "".join(traceback.format_exception_only(error)).strip()
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame.f_code.co_filename)
    ]
    if not frames:
        return text
    path, line = frames[-1]
    return f"{path}, line {line}: {text}\n    {linecache.getline(path, line).strip()}"
