"""Short forms of numbers, and one-line bar charts."""

import math
from collections.abc import Sequence
from statistics import fmean

BLOCKS = "▁▂▃▄▅▆▇█"


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def span(interval: tuple[float, float]) -> str:
    """In whole points, rounded outwards."""
    low, high = (round(100 * end, 6) for end in interval)
    return f"{max(math.floor(low), 0)}-{min(math.ceil(high), 100)}"


def with_interval(share: float, interval: tuple[float, float]) -> str:
    return f"{100 * share:.1f} ({span(interval)})"


def kept(bits: float | None, at_least: bool = False) -> str:
    return "-" if bits is None else f"{'≥' * at_least}{bits:,.0f}"


def several(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def count(number: float | None) -> str:
    return _scaled(number, 1000, ("", "K", "M", "G", "T"))


def size(number: float | None) -> str:
    return _scaled(number, 1024, (" B", " KiB", " MiB", " GiB", " TiB"))


def _scaled(number: float | None, step: int, units: Sequence[str]) -> str:
    if number is None:
        return "-"
    power = 0
    while abs(number) >= 999.5 and power < len(units) - 1:
        number, power = number / step, power + 1
    return f"{number:.3g}{units[power]}"


def shapes(tensors: Sequence[Sequence[int]]) -> str:
    return " ".join("x".join(map(str, shape)) for shape in tensors)


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{seconds:.2g} s"
    minutes, whole = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60:02} min"
    return f"{minutes} min {whole:02} s" if minutes else f"{whole} s"


def bars(shares: Sequence[float | None], width: int = 48) -> str:
    """From 0 to 1. Neighbours are averaged to fit the width, and a few are drawn wider."""
    each = -(-len(shares) // width) or 1
    groups = [
        [s for s in shares[i : i + each] if s is not None] for i in range(0, len(shares), each)
    ]
    thickness = 3 if len(groups) <= 8 else 1
    return "".join((BLOCKS[min(int(8 * fmean(g)), 7)] if g else " ") * thickness for g in groups)
