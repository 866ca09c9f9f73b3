"""Which gene sets go with the outcome, and which the score stands for.

A set is tested as one variable, the mean of its standardised genes. The patients are then the units of the test, so it
holds however the genes are correlated.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from survsel.cox.scaling import standardise
from survsel.errors import counted
from survsel.evaluation.held_out import given
from survsel.findings.genes import FDR, shown_tests
from survsel.methods.each_gene import cox_tests, strongest_first
from survsel.methods.gene_matrix import blocks
from survsel.methods.knowledge import FEWEST_IN_A_SET
from survsel.methods.training import Training
from survsel.reporting.finding import Finding, Run
from survsel.reporting.page import Section, Table
from survsel.reporting.wording import number

SHOWN = 10


@dataclass(eq=False, repr=False)
class Pathways(Finding):
    paragraph = "signature"
    references: ClassVar = {
        "Liberzon et al. 2015": "The Molecular Signatures Database hallmark gene set collection. Cell Syst 1:417-425"
    }

    pathways: pd.DataFrame

    @classmethod
    def measure(cls, run: Run) -> Self | None:
        if not run.gene_sets or run.signature is None or (training := run.training) is None:
            return None
        tested = {name: genes for name, genes in run.gene_sets.items() if len(genes) >= FEWEST_IN_A_SET}
        scores = set_scores(training, list(tested.values()))
        table = cox_tests(training, (scores[:, part] for part in blocks(*scores.shape))).set_axis(list(tested))
        risks = run.scores.get("gene_score", run.scores["risk"]).set_axis(given(run.cohort).rows)
        risks = risks.loc[training.cohort.rows]
        gene_score = (risks - risks.groupby(training.cohort.study).transform("mean")).to_numpy()
        lengths = np.sqrt(np.einsum("ij,ij->j", scores, scores)) * np.linalg.norm(gene_score)
        table.insert(6, "score_correlation", gene_score @ scores / np.where(lengths > 0, lengths, np.nan))
        table = table.reindex(list(run.gene_sets))
        table.loc[~table.index.isin(tested), "note"] = f"fewer than {FEWEST_IN_A_SET} of its genes were measured"
        table.insert(0, "n_genes", [len(genes) for genes in run.gene_sets.values()])
        return cls(run.origin, run.settings, strongest_first(table.rename_axis("set").reset_index()))

    def sentences(self) -> list[str]:
        rows = self.pathways
        passing = rows[rows["fdr"] < FDR]
        sentence = f"Gene sets that go with the outcome (FDR below {FDR}): {len(passing):,} of {rows['z'].count():,}"
        for best in passing.head(1).itertuples():
            sentence += f", led by {best.set} ({'worse' if best.z > 0 else 'better'} if high)"
        return [f"{sentence}."]

    def sections(self) -> list[Section]:
        text = (
            "Each set is tested by the mean of its standardised genes, so one whose genes pull in opposite directions "
            "may be missed. Sets that share genes, or that rise and fall together, come up together. A "
            "correlation with the score says what the score stands for, and is no evidence that it predicts."
        )
        rows = self.pathways.dropna(subset="z")
        rows = rows.loc[rows.index[:SHOWN].union(rows["score_correlation"].abs().nlargest(SHOWN).index)]
        columns = {"Gene set": rows["set"].str.replace("_", " "), "Genes": rows["n_genes"]} | shown_tests(rows)
        columns["Correlation with the score"] = [number(value, "z.2f") for value in rows["score_correlation"]]
        caption = "The sets that go most with the outcome, or with the gene score (apparent)."
        return [Section("Pathways", [text], tables=[Table(caption, pd.DataFrame(columns), ["Gene set"], "pathways")])]

    def methods(self) -> list[str]:
        rows = self.pathways
        source = " (Liberzon et al. 2015)" if rows["set"].str.startswith("HALLMARK_").all() else ""
        return [
            f"For {counted(rows['z'].count(), 'gene set')}{source} with at least {FEWEST_IN_A_SET} measured genes, the "
            "mean of the standardised genes was tested as a single gene was."
        ]


def set_scores(training: Training, sets: Sequence[Sequence[str]]) -> np.ndarray:
    """The mean (n, sets) of each set's standardised genes, itself standardised within each cohort."""
    from scipy.sparse import csc_array

    cohort = training.cohort
    columns, places = np.unique(cohort.genes.get_indexer([gene for own in sets for gene in own]), return_inverse=True)
    owners = np.repeat(np.arange(len(sets)), [len(own) for own in sets])
    members, scores = csc_array((np.ones(len(places)), (owners, places))), np.zeros((len(sets), len(cohort)))
    for part in blocks(len(cohort), len(columns), cells=2**23):  # large, since each adds to all the scores
        scores += members[:, part] @ training.standardised(columns[part]).values.T
    for name in cohort.studies:
        rows = cohort.study == name
        scores.T[rows] = standardise(scores.T[rows])[0]
    return scores.T
