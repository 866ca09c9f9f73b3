"""The verdict on a list, and the warnings that qualify it. A verdict never claims more than its evidence."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from survsel.cohort.origin import Origin
from survsel.errors import counted
from survsel.evaluation.batches import Batch
from survsel.evaluation.evidence import harrell_rows
from survsel.evaluation.held_out import OURS
from survsel.reporting.results import Verdict

Tables = Mapping[str, pd.DataFrame]
NOT_VALIDATED = Verdict("The list was not validated: nothing here shows how well it predicts.", "doubtful")
ONLY_SCORED = Verdict("The patients were scored. Without outcomes, nothing here shows how well.", "neutral")
_FILTER = "To filter genes by outcome, give all of them and use --filter-p, which repeats the filter inside each fold."


class Doubts(NamedTuple):
    """What could make a figure above chance mean less than it seems.

    ``candidates`` is the size of a list that the user restricted the search to. ``share_significant`` is given if so
    many of the genes are prognostic by themselves that they seem to have been chosen for it.
    ``permutation_p`` is given if the permutation test speaks against the interval.
    """

    candidates: int | None = None
    share_significant: float | None = None
    batches: Sequence[Batch] = ()
    permutation_p: float | None = None


def data_warnings(origin: Origin) -> list[str]:
    if origin.placeholder_genes:
        return ["The gene names in these data are placeholders, which identify no real gene."]
    return []


def doubt_warnings(tables: Tables, doubts: Doubts) -> list[str]:
    warnings = []
    if doubts.candidates is not None:
        warnings.append(
            f"The search was restricted to {counted(doubts.candidates, 'candidate gene')}. If they were chosen with "
            f"these patients' outcomes, every figure here is optimistic. {_FILTER}"
        )
    if doubts.share_significant is not None:
        warnings.append(
            f"{doubts.share_significant:.0%} of the genes are prognostic by themselves (p < 0.05), so they seem to "
            f"have been chosen with these patients' outcomes, which makes every figure here optimistic. {_FILTER}"
        )
    if _loses_to_random(tables):
        figures = harrell_rows(tables["validation"])["estimate"]
        warnings.append(
            f"The list loses to random lists of the same candidates (C {figures[OURS]:.3f} against "
            f"{figures['random']:.3f}), so nothing shows that its genes are special."
        )
    for batch in doubts.batches:
        warnings.append(
            f"The column {batch.column} predicts both the outcome and the score, so the score may measure that and not "
            f"the disease. Within its levels, C is {batch.c_within:.3f}. Select with --strata {batch.column}."
        )
    return warnings


def _loses_to_random(tables: Tables) -> bool:
    gaps = harrell_rows(tables["differences"])["estimate"]
    return "random_lists" in tables and gaps["random"] < -0.0005  # less than this prints as a tie


def lead(gap: pd.Series) -> int:
    """1 if a paired difference is clearly in survsel's favour, -1 if clearly against, as its interval is printed."""
    return int(round(gap.lower, 3) > 0) - int(round(gap.upper, 3) < 0)


def survival_verdict(tables: Tables, doubts: Doubts, where: str) -> Verdict:
    """``where`` is such as "in held-out patients". With covariates, beating chance is no credit to the genes."""
    ours, gaps = harrell_rows(tables["validation"]).loc[OURS], harrell_rows(tables["differences"])
    subject = "list" if "genes" in tables else "model"
    if ours.evaluation == "apparent":
        return Verdict("This is no validation: the cohort includes patients who were in training.", "doubtful")
    if ours.evaluation == "cross-validated" and pd.isna(ours.estimate):
        return Verdict("No split held out two patients who can be compared. Hold out more at a time.", "doubtful")
    if pd.isna(ours.lower):
        return Verdict("These patients are too few, or have too few events, to measure prediction.", "doubtful")
    if ours.lower <= 0.5:
        sentence = f"{where}, the {subject} is no better than chance, within the margin of error"
        return Verdict(f"No reliable signal was found: {sentence}.", "doubtful")
    if reasons := _reasons(tables, doubts):
        return Verdict(f"C is above 0.5 {where}, but {reasons}.", "doubtful")
    if "clinical" in gaps.index and lead(gaps.loc["clinical"]) < 1:
        return Verdict(
            f"The model beats chance {where}, but the genes add nothing clear to the clinical model.", "doubtful"
        )
    sentence = f"The {subject} predicts better than chance {where}."
    if "clinical" in gaps.index:
        sentence = f"With the genes, the model beats both chance and the clinical model {where}."
    if "lasso" in gaps.index and pd.notna(gaps.lower["lasso"]):
        standing = {1: "beats", 0: "cannot be told apart from", -1: "loses to"}[lead(gaps.loc["lasso"])]
        sentence += f" It {standing} the lasso."
    if adds_nothing(tables):
        return Verdict(
            f"{sentence} But it adds nothing clear to the clinical variables it was adjusted for.", "doubtful"
        )
    return Verdict(sentence, "found")


def _reasons(tables: Tables, doubts: Doubts) -> str:
    reasons = [f"it may reflect {batch.column} and not the disease" for batch in doubts.batches]
    if doubts.candidates is not None or doubts.share_significant is not None:
        reasons.append("it is evidence only if the candidates were chosen without these patients' outcomes")
    if _loses_to_random(tables):
        reasons.append("random lists do better, so it is no credit to these genes")
    if doubts.permutation_p is not None:
        reasons.append(f"the permutation test does not rule out chance (p = {doubts.permutation_p:.2g})")
    return ", and ".join(reasons)


def adjusted_gene_score(tables: Tables) -> pd.Series | None:
    """The gene score's row of the multivariable table: the summary, if there are several cohorts."""
    if "multivariable" not in tables:
        return None
    rows = tables["multivariable"]
    return rows[rows["term"] == "gene_score"].iloc[-1]


def adds_nothing(tables: Tables) -> bool:
    row = adjusted_gene_score(tables)
    return row is not None and row["lower"] <= 1


def with_tests(training: Verdict, tests: Verdict) -> Verdict:
    """One verdict from those on the training cohorts and on the test cohorts, which is as doubtful as either."""
    if tests is ONLY_SCORED:
        return training
    if training is NOT_VALIDATED:
        return tests
    return Verdict(
        f"{training.text} Test cohorts: {tests.text}", "doubtful" if tests.tone == "doubtful" else training.tone
    )


def class_verdict(figures: pd.DataFrame) -> Verdict:
    figures = figures.set_index("method")
    if figures.lower[OURS] > figures.estimate["largest_class"]:
        return Verdict("The features classify held-out rows better than guessing the largest class.", "found")
    return Verdict(
        "No reliable signal was found: the features do not clearly beat guessing the largest class.", "doubtful"
    )


def next_step(verdict: Verdict, is_external: bool) -> str:
    if verdict is NOT_VALIDATED:
        return "Next: validate the selection before you report this list."
    if verdict.tone == "found":
        return "" if is_external else "Next: test the signature in an independent cohort, with `survsel apply`."
    if verdict.tone == "doubtful" and not is_external:
        return "Next: before you call the list prognostic, heed any warning above and test it in an independent cohort."
    return ""
