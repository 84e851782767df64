"""Rerun a campaign. Finished trials are kept in runs.db, so the same command resumes."""

import argparse
from pathlib import Path

from campaigns import board, evidence, far, ledger, memory, state, stopping


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/findings", description=__doc__)
    campaigns = parser.add_subparsers(required=True)
    for name, what, run in (
        ("board", "a verdict for every shipped design", board.main),
        ("memory", "the memory article's findings, and length.svg", memory.main),
        ("state", "the Implicit Chain Transformer", state.main),
        ("ledger", "the Reasoning Ledger, its ablations and its baselines", ledger.main),
        ("ledger-written", "the ledger where every result is written", ledger.written),
        ("million", "books of 1M and 16M tokens", far.million),
        ("hops", "chains of two to four hops", far.hops),
        ("prose", "facts in real prose", far.prose),
        ("evidence", "what the small exam predicts, and frontier.svg", evidence.main),
        ("stopping", "the loop's stopping rules, replayed on stored curves", stopping.main),
    ):
        campaigns.add_parser(name, help=what).set_defaults(run=run)
    for name in ("prose", "evidence"):
        campaigns.choices[name].add_argument("corpus", type=Path)
    campaigns.choices["board"].add_argument("gates", nargs="*", help="by default, all")
    campaigns.choices["stopping"].add_argument("export", type=Path, nargs="?")
    asked = vars(parser.parse_args())
    asked.pop("run")(**asked)


if __name__ == "__main__":
    main()
