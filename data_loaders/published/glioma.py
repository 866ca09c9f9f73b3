"""The glioma cohorts, from the R objects of GlioVis: one sample a patient, with symbols as they are spelt."""

import re

import numpy as np
import pandas as pd

from data_loaders.dataset import Account
from survsel.cohort.outcome import outcome_array

# Symbols in which R's dots can only have been hyphens. Clone names, such as RP11-2E17.1, have true dots too.
_NUMBERED_FAMILY = r"(NKX\d|KRTAP\d+|ERV\w+|IG[HKL]V\w+|TR[AB]V\d+|SNORD\d+|MIR\d+|LINC\d+)(\.\w+)+"
_HYPHENATED = re.compile(rf"{_NUMBERED_FAMILY}|\w+(\.[A-Z]\w*)+")


def glioma_cohort(
    name: str, stored: dict[str, pd.DataFrame], account: Account
) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The genes, the outcome and the clinical columns."""
    table, details = (stored[part].set_axis(list(map(str, stored[part]["Sample"]))) for part in ("expr", "pData"))
    # Ducray's details are of partly other samples than its genes, so the outcome is the one beside the genes.
    facts = table.loc[:, "Histology":"status"].join(details.filter(["Age", "Gender"]))
    facts = facts.rename(columns={"Gender": "sex"}).rename(columns=str.lower)

    is_recurrence = facts["recurrence"].isin(["Recurrent"])
    account.exclude("sample", "of a recurrence, with no outcome", facts.index[is_recurrence])
    facts = facts[~is_recurrence]
    if name == "glioma_freije":  # The only one that has repeat specimens and does not mark them.
        is_repeat = facts.duplicated(["survival", "status", "age", "sex"])
        account.exclude("sample", "with the time, status, age and sex of an earlier one", facts.index[is_repeat])
        facts = facts[~is_repeat]

    # The only tumours other than glioblastoma that lack a grade are Nutt's anaplastic oligodendrogliomas.
    implied = np.where(facts["histology"] == "GBM", "IV", "III")
    facts = facts.assign(grade=np.where(facts["grade"].isna(), implied, facts["grade"].astype(object)))
    clinical = facts.filter(["age", "sex", "grade", "histology"])
    clinical = clinical.astype({column: float if column == "age" else str for column in clinical})

    genes = table.iloc[:, table.columns.get_loc("status") + 1 :].loc[facts.index]
    symbols = [gene.replace(".", "-") if _HYPHENATED.fullmatch(gene) else gene for gene in genes.columns]
    y = outcome_array(facts["status"].to_numpy(bool), facts["survival"].to_numpy(float))
    return genes.set_axis(symbols, axis=1), y, clinical
