"""The lines of the table, and their Markdown."""

from collections.abc import Iterable

import msgspec


class Line(msgspec.Struct, frozen=True):
    work: str
    ours: str
    peer: str
    theirs: str
    ratio: str
    target: str = "none"
    met: bool | None = None


def ratio_line(work: str, ours: float, peer: str, theirs: float, target: float | None = None) -> Line:
    """For figures of which more is better."""
    line = Line(work, f"{ours:,.0f}", peer, f"{theirs:,.0f}", f"{ours / theirs:.2f}x")
    if target is None:
        return line
    return msgspec.structs.replace(line, target=f"{target:g}x", met=ours / theirs >= target)


def markdown(lines: Iterable[Line]) -> str:
    verdicts = {True: "met", False: "**missed**", None: ""}
    rows: list[tuple[str, ...]]
    rows = [("work", "Socrates-Mol", "peer", "its figure", "ratio", "target", "result"), ("---",) * 7]
    rows += [(*msgspec.structs.astuple(line)[:-1], verdicts[line.met]) for line in lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
