"""The frozen model: everything needed to score new patients, in one readable file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_frame, as_numbers, columns_named
from survsel.cox.baseline import Baseline
from survsel.cox.scaling import Scaling
from survsel.errors import InputError, listed
from survsel.model.clinical import Term, code, stratum_labels
from survsel.model.fingerprints import Fingerprints
from survsel.storage.files import PathName, write_json

FORMAT, VERSION = "survsel signature", 1


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """risk = sum of coefficient x (value - center) / scale over the genes, plus the covariates' terms.

    Attributes
    ----------
    genes : list of str
    coefficients, centers, scales : ndarray (genes,)
        A missing value takes the centre, which is the training mean.
    terms : list of Term
        The covariates.
    strata : list of str
        The columns whose values pick a baseline.
    baselines : dict
        By stratum; without strata, the one key is "".
    cutoff : float
        The median training risk. Above it, a patient is in the high-risk group.
    preparation : dict
        What was done to the values on reading. Pass it to ``read_cohort`` for a new cohort: nothing here transforms.
    """

    genes: list[str]
    coefficients: np.ndarray
    centers: np.ndarray
    scales: np.ndarray
    terms: list[Term]
    strata: list[str]
    baselines: dict[str, Baseline]
    cutoff: float
    preparation: dict[str, Any]
    provenance: dict[str, Any] = field(default_factory=dict)
    fingerprints: Fingerprints = field(default_factory=Fingerprints)

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(term.covariate for term in self.terms))

    def standardised(self, X: Any) -> np.ndarray:
        """(value - center) / scale, shape (n, genes)."""
        return Scaling(self.centers, self.scales).apply(as_numbers(columns_named(as_frame(X), self.genes, "genes")))

    def gene_score(self, X: Any) -> np.ndarray:
        """The genes' part of the risk, shape (n,)."""
        # Unlike a matrix product, this sum rounds alike for equal patients, wherever they stand in X.
        return np.ascontiguousarray(self.standardised(X) * self.coefficients).sum(axis=1)

    def predict(self, X: Any, new_levels: str = "refuse") -> np.ndarray:
        """Log relative hazards (n,), higher being riskier. Columns are found by name.

        With ``new_levels="average"``, a covariate level that training lacked counts as missing.
        """
        frame = as_frame(X)
        clinical = code(frame, self.terms, new_levels) * [term.coefficient for term in self.terms]
        return self.gene_score(frame) + clinical.sum(axis=1)

    def risk_group(self, X: Any) -> np.ndarray:
        """ "high" or "low" for each patient, by the cut-off fixed in training."""
        return np.where(self.predict(X) > self.cutoff, "high", "low")

    def survival(self, X: Any, times: float | Sequence[float]) -> pd.DataFrame:
        """Each patient's (row) probability of being event-free at each time (column), in the training unit."""
        frame, horizons = as_frame(X), np.atleast_1d(np.asarray(times, float))
        labels = stratum_labels(frame, self.strata)
        if new := sorted(set(labels) - set(self.baselines)):
            raise InputError(f"The signature has no baseline for the strata {listed(new)}: training lacked them.")
        for label in set(labels):
            require_follow_up(horizons, self.baselines[label].follow_up, f"stratum {label}" if label else "training")
        return pd.DataFrame(self.survival_given(self.predict(frame), labels, horizons), frame.index, horizons)

    def survival_given(self, risk: np.ndarray, labels: np.ndarray, times: np.ndarray) -> np.ndarray:
        """`survival` from risks and strata, unchecked: NaN in a stratum that training lacked."""
        survival = np.full((len(risk), len(times)), np.nan)
        for label in set(labels) & set(self.baselines):
            survival[labels == label] = self.baselines[label].survival(risk[labels == label], times)
        return survival

    def gene_table(self) -> pd.DataFrame:
        """The formula: gene, coefficient, center, scale."""
        columns = {"gene": self.genes, "coefficient": self.coefficients, "center": self.centers, "scale": self.scales}
        return pd.DataFrame(columns)

    def covariate_table(self) -> pd.DataFrame:
        """The rest of the formula: covariate, level, center, coefficient."""
        return pd.DataFrame(map(asdict, self.terms), columns=["covariate", "level", "coefficient", "center"])

    def __repr__(self) -> str:
        adjusted = f", adjusted for {listed(self.covariates)}" if self.terms else ""
        return f"<Signature of {listed(self.genes, 20) or 'no genes'}{adjusted}>"

    def _repr_html_(self) -> str:
        return self.gene_table().to_html(index=False, classes="tex2jax_ignore mathjax_ignore")

    def save(self, path: PathName) -> None:
        """Write JSON that `load` turns into the same predictions."""
        content = {
            "format": FORMAT,
            "version": VERSION,
            "genes": self.gene_table().assign(fill=self.centers).to_dict("records"),
            "covariates": [asdict(term) for term in self.terms],
            "strata": self.strata,
            "cutoff": self.cutoff,
            "preparation": self.preparation,
            "provenance": self.provenance,
            "baselines": {label: baseline._asdict() for label, baseline in self.baselines.items()},
            "training_patients": asdict(self.fingerprints),
        }
        write_json(content, path)

    @classmethod
    def load(cls, path: PathName) -> "Signature":
        """Read a file of `save`. One that is damaged, or from a newer survsel, is refused."""
        try:
            content = json.loads(Path(path).read_bytes())
            if not isinstance(content, dict) or content.get("format") != FORMAT:
                raise InputError(f"{path} is not a survsel signature. Use the signature.json that `select` wrote.")
            if content["version"] > VERSION:
                raise InputError(
                    f"{path} has format version {content['version']}, newer than this survsel reads ({VERSION}). "
                    "Upgrade survsel."
                )
            return cls._from_content(content)
        except InputError:
            raise
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            fault = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
            raise InputError(f"{path} is damaged, or no signature: {fault}. Restore it from a copy.") from error

    @classmethod
    def _from_content(cls, content: dict[str, Any]) -> "Signature":
        coefficients, centers, scales, fills = (
            _finite([gene[key] for gene in content["genes"]], key) for key in ("coefficient", "center", "scale", "fill")
        )
        genes, terms = [gene["gene"] for gene in content["genes"]], [Term(**term) for term in content["covariates"]]
        _finite([number for t in terms for number in (t.center, t.coefficient, t.coefficient_alone)], "covariate term")
        baselines = {
            label: Baseline(
                _finite(baseline["times"], "baseline time"),
                _finite(baseline["cumulative_hazard"], "baseline hazard"),
                float(baseline["follow_up"]),
            )
            for label, baseline in content["baselines"].items()
        }
        names = [*genes, *content["strata"], *(term.covariate for term in terms)]
        for holds, fault in (
            (genes and len(set(genes)) == len(genes), "its genes are absent or repeated"),
            (all(isinstance(name, str) for name in names), "a name is not text"),
            ((scales > 0).all(), "a scale is not positive"),
            ((fills == centers).all(), "a fill value differs from its center"),
            (baselines and all(map(_is_whole, baselines.values())), "a baseline is absent, cut short or out of order"),
        ):
            if not holds:
                raise ValueError(fault)
        return cls(
            genes,
            coefficients,
            centers,
            scales,
            terms,
            list(content["strata"]),
            baselines,
            float(_finite([content["cutoff"]], "cutoff")[0]),
            dict(content["preparation"]),
            dict(content["provenance"]),
            Fingerprints(**content["training_patients"]),
        )


def require_follow_up(times: np.ndarray, longest: float, cohort: str) -> None:
    """Refuse times that lie outside a cohort's follow-up."""
    if (outside := ~((times >= 0) & (times <= longest))).any():
        raise InputError(
            f"The times {listed(f'{time:g}' for time in times[outside])} lie outside the follow-up of {cohort}, which "
            f"runs from 0 to {longest:g}. Check the unit."
        )


def _finite(numbers: list[Any], what: str) -> np.ndarray:
    if not all(type(number) in (int, float) and np.isfinite(number) for number in numbers):
        raise ValueError(f"a {what} is not a number")
    return np.array(numbers, float)


def _is_whole(baseline: Baseline) -> bool:
    rises = (np.diff(baseline.times) > 0).all() and (np.diff(baseline.cumulative_hazard, prepend=0) >= 0).all()
    return bool(rises) and len(baseline.times) == len(baseline.cumulative_hazard)
