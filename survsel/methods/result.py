"""Results as tidy tables: the same in Python, in Jupyter and on disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_frame
from survsel.cohort.outcome import as_outcome
from survsel.methods.cox_selector import CoxSelector
from survsel.model.signature import Signature
from survsel.storage.files import PathName
from survsel.storage.folder import results_folder
from survsel.storage.tables import write_tables


@dataclass(eq=False, repr=False)
class Result:
    """A signature, tables about it by the name of their file, and what they show in plain sentences."""

    signature: Signature
    tables: dict[str, pd.DataFrame]
    findings: list[str]
    notes: list[str]

    def add_symbols(self, symbols: Mapping[str, str]) -> None:
        """Put a ``symbol`` column beside each table's ``gene`` column."""
        for name, table in self.tables.items():
            if symbols and name != "model_data" and "gene" in table and "symbol" not in table:
                table.insert(1, "symbol", table["gene"].map(symbols))

    def to_csv(self, folder: PathName, overwrite: bool = False) -> None:
        """Write the command line's CSV files and signature.json. They appear together or not at all."""
        with results_folder(folder, overwrite, "select" if "model_data" in self.tables else "apply") as staging:
            write_tables(self.tables, staging)
            self.signature.save(staging / "signature.json")

    def __str__(self) -> str:
        genes = self.tables["genes"]
        names = genes["gene"]
        if "symbol" in genes:
            names = (names + " (" + genes["symbol"].astype(object) + ")").fillna(names)
        shown = ", ".join(names[:50]) + (", ..." if len(names) > 50 else "")
        lines = [f"{len(names)} gene{'s' * (len(names) != 1)}: {shown}", *self.findings]
        lines += [f"Note: {note}" for note in self.notes]
        return "\n".join(fill(line, 110, subsequent_indent="  ", break_on_hyphens=False) for line in lines)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        sentences = "".join(f"<p>{escape(sentence)}</p>" for sentence in [*self.findings, *self.notes])
        shown = [self.tables[name] for name in ("genes", "validation") if name in self.tables]
        tables = "".join(table.to_html(index=False, na_rep="", float_format="{:.3f}".format) for table in shown)
        return f'<div class="tex2jax_ignore mathjax_ignore">{sentences}{tables}</div>'


@dataclass(eq=False, repr=False)
class Selection(Result):
    """A fitted selector's result."""

    selector: CoxSelector


def describe(selector: CoxSelector, X: Any, y: Any) -> Selection:
    """The tables of a fitted selector, given the X and y that it was fitted on. Nothing in them is held out."""
    frame, signature = as_frame(X), selector.signature_
    event, time = as_outcome(y, frame.index)
    outcome = pd.DataFrame({"sample": frame.index, "time": time, "event": event.astype(int)})
    genes = frame[signature.genes].astype(float).fillna(dict(zip(signature.genes, signature.centers, strict=True)))
    columns = frame[[*signature.covariates, *signature.strata]].reset_index(drop=True)
    tables = {
        "genes": signature.gene_table().assign(frequency=np.nan),
        **({"covariates": signature.covariate_table()} if signature.terms else {}),
        "risk_scores": risk_table(signature, frame).assign(time=time, event=outcome["event"]),
        "model_data": pd.concat([outcome, columns, genes.reset_index(drop=True)], axis=1),
        "history": selector.search_.history.rename(columns={"n_features": "n_genes"}),
        "steps": selector.steps_,
    }
    return Selection(signature, tables, [search_account(selector)], [*selector.notes_], selector)


def search_account(selector: CoxSelector) -> str:
    """What tuning decided, and how much of the fit is due to the pool, to the optimizer and to refinement."""
    tuning, gains = selector.tuning_, selector.steps_.set_index("step")["gain"]
    optimizer = selector.signature_.provenance["settings"]["optimizer"]
    tuned = "" if tuning["signal"] == "not tuned" else f"Tuned for {tuning['signal']}. "
    later = gains.drop(["no genes", "random start", "search"])
    return (
        f"{tuned}{optimizer} searched {tuning['pool_size']:,} of {tuning['candidates']:,} genes in "
        f"{selector.search_.evaluations:,} evaluations. Its random start gained {gains['random start']:.1f} in "
        f"apparent penalised log-likelihood, and the search added {gains['search']:.1f}"
        f"{f'; refinement added {later.sum():.1f}' if len(later) else ''}."
    )


def risk_table(signature: Signature, frame: pd.DataFrame) -> pd.DataFrame:
    """Each patient's risk and risk group, and with covariates the genes' part of the risk."""
    table = pd.DataFrame({"sample": frame.index, "risk": signature.predict(frame)})
    if signature.terms:
        table["gene_score"] = signature.gene_score(frame)
    return table.assign(risk_group=signature.risk_group(frame))
