"""A measured reach, in words."""

from cogito.specs.results import Reach


def describe_reach(reach: Reach) -> list[tuple[str, str]]:
    if reach.back is None:
        token = "no module of `write` keeps a state for each token"
    else:
        token = f"{reach.limit} tokens" if reach.limit else f"all {reach.probed} tokens probed"
        token = f"a token's state sees {token}"
        token += f", and {reach.ahead} ahead" if reach.ahead else ", and none ahead"
    note = "the notebook has no slots that grow with the book"
    if reach.note:
        first, last = reach.note
        note = f"the middle one sees tokens {first}-{last}, which is {last - first + 1} tokens"
    spans = ", ".join(f"{first}-{last}" for first, last in reach.answer)
    answer = f"tokens {spans} of 0-{reach.length - 1}" if spans else "no token of the book"
    return [("Reach:", token), ("Notes:", note), ("Answer:", f"{answer} can change it")]
