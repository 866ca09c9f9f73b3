"""From a run to what a result says: every finding is measured, and their verdict, sentences and tables gathered."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from survsel.evaluation.assessment import stack
from survsel.findings import FINDINGS
from survsel.reporting.finding import Finding, Run, Verdict

NOT_VALIDATED = Verdict("The list was not validated: nothing here shows how well it predicts.", "doubtful")
ONLY_SCORED = Verdict("The patients were scored. Without outcomes, nothing here shows how well.", "neutral")


def conclude(run: Run, evidence: Sequence[Finding] | None = None) -> dict[str, Any]:
    """The fields of a `Result`. ``evidence`` is that of an analysis whose findings are not those of survival."""
    if evidence is None:
        evidence = list(filter(None, map(run.finding, FINDINGS)))
    doubts = [doubt for finding in evidence for doubt in finding.doubts()]
    clauses = [clause for finding in evidence for clause in finding.clauses()]
    verdicts = (finding.verdict(doubts, clauses) for finding in evidence)
    warnings = run.warnings + [warning for finding in evidence for warning in finding.warnings()]
    if (run.signature or run).origin.placeholder_genes:
        warnings.insert(0, "The gene names in these data are placeholders, which identify no real gene.")
    return {
        "verdict": next(filter(None, verdicts), ONLY_SCORED if run.scored else NOT_VALIDATED),
        "tables": ({} if run.genes is None else {"genes": run.genes}) | tables_of(evidence),
        "origin": run.origin,
        "settings": run.settings,
        "evidence": list(evidence),
        "signature": run.signature,
        "warnings": warnings,
        "findings": [sentence for finding in evidence for sentence in finding.sentences()],
        "highlights": [sentence for finding in evidence for sentence in finding.highlights()],
        "notes": [note for note in dict.fromkeys(run.notes) if note not in warnings],
    }


def tables_of(evidence: Sequence[Finding]) -> dict[str, pd.DataFrame]:
    """Tables that have the same name are the rows of one file."""
    pieces: dict[str, list[pd.DataFrame]] = {}
    for finding in evidence:
        for name, table in finding.tables().items():
            pieces.setdefault(name, []).append(table)
    return {name: stack(tables) if len(tables) > 1 else tables[0] for name, tables in pieces.items()}


def with_tests(training: Verdict, tests: Verdict) -> Verdict:
    """Two sentences from the verdicts on the training and the test cohorts, as doubtful as either.

    The test cohorts are the stronger evidence, so they come first, and training is named only if it says otherwise.
    """
    if tests is ONLY_SCORED:
        return training
    if training is NOT_VALIDATED or training.tone == tests.tone == "found":
        return tests
    first, second = (re.split(r"(?<=\.) (?=[A-Z])", verdict.text)[0] for verdict in (tests, training))
    return Verdict(f"{first} From the training cohorts: {second}", "doubtful")


def next_step(verdict: Verdict, is_external: bool) -> str:
    if verdict is NOT_VALIDATED:
        return "Next: validate the selection before you report this list."
    if verdict.tone == "found":
        return "" if is_external else "Next: test the signature in an independent cohort, with `survsel apply`."
    if verdict.tone == "doubtful" and not is_external:
        return "Next: do not call these genes prognostic unless an independent cohort shows it."
    return ""
