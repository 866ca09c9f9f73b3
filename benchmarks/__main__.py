"""``python -m benchmarks [SUBJECT ...]`` prints one Markdown table of timings, on one thread."""

import sys
from importlib import import_module

from survsel.workers import one_thread

SUBJECTS = ["scoring", "knn", "optimizers", "selection", "reading", "commands", "scale", "features", "release"]


def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def main(subjects: list[str]) -> None:
    print("| Task | survsel | Peer | Peer's time | Ratio |\n|---|---|---|---|---|")
    for subject in subjects:
        rows = import_module(f"benchmarks.{subject}").rows
        with one_thread():
            for row in rows():
                ratio = row.theirs / row.ours if row.theirs else None
                shown = "" if ratio is None else f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.2f}"
                cells = [row.task, duration(row.ours), row.peer, duration(row.theirs), shown]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or SUBJECTS)
