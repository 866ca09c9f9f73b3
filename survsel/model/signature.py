"""The frozen model: everything needed to score new patients."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, TypedDict

import numpy as np
import pandas as pd

from survsel.cohort.chance import FEWEST_SHOWN, LARGEST_LOG, are_too_few
from survsel.cohort.frames import as_numbers, columns_named, has_names, with_annotations
from survsel.cohort.levels import stratum_labels
from survsel.cohort.origin import Origin, Preparation
from survsel.cohort.transform import prepared_genes
from survsel.cox.scaling import Scaling, standardise
from survsel.errors import InputError, listed
from survsel.model.covariates import Term, code
from survsel.model.fingerprints import Fingerprints
from survsel.model.survival import Baseline, Baselines, risk_groups, survival_at
from survsel.storage.files import PathName

FEWEST_TO_SCALE = 10  # patients; with fewer, a mean is off by over a third of a standard deviation
RANKS_ONLY = (
    "which only ranks its patients among themselves. Risk groups and probabilities need outcomes to check them, a "
    "signature adapted to this platform (apply --save-adapted), or your word that the mix of patients is like that in "
    "training: --scaling cohort (in Python, scaling='cohort')."
)


class Provenance(TypedDict, total=False):
    """How a signature was made. Any entry may be absent, as all are for a published formula.

    Attributes
    ----------
    survsel : str
        The release that made it.
    method : str
        The name of a baseline; absent for survsel's own selection.
    patients, events : int
        In training.
    array_columns : int
        The width of a training matrix whose columns had no names.
    score_spread : float
        The standard deviation of the training patients' gene scores.
    settings, tuning : dict
        What the user chose, and what the method then settled.
    slope : float
        The calibration factor, which the coefficients include.
    adapted_to : list of str
        The cohorts whose scaling, and perhaps baseline, it has taken since.
    scaled_on : int
        The number of patients behind an adapted signature's centres and scales.
    """

    survsel: str
    method: str
    patients: int
    events: int
    array_columns: int
    score_spread: float
    settings: dict[str, Any]
    tuning: dict[str, Any]
    slope: float
    notes: list[str]
    adapted_to: list[str]
    scaled_on: int


@dataclass(frozen=True, eq=False)
class TrainingCohort:
    """One of several training cohorts: its size, its own scaling of the signature's genes, and its own baselines."""

    patients: int
    events: int
    scaling: Scaling
    baselines: dict[str, Baseline]


@dataclass(frozen=True, eq=False, repr=False)
class Signature:
    """A fixed formula: risk = sum of coefficient x (value - center) / scale over the genes, plus the covariates' terms.

    Attributes
    ----------
    genes : list of str
        The genes of the formula.
    coefficients : ndarray (genes,)
        Each gene's log hazard ratio for one unit of its scaled value.
    centers : ndarray (genes,)
        What is subtracted from each gene: its training mean, which also stands in for a missing value.
    scales : ndarray (genes,)
        What each gene is then divided by: its standard deviation in training.
    terms : list of Term
        The covariates.
    strata : list of str
        The columns whose values pick a baseline.
    baselines : dict
        The baseline hazard by stratum; without strata, the one key is "". Several cohorts are pooled in it.
    cutoff : float or None
        The median training risk. Above it, a patient is in the high-risk group.
    tertiles : (float, float) or None
        The cut-offs of three risk groups.
    gene_cutoff : float or None
        The median training gene score, which leaves the covariates out.
    gene_tertiles : (float, float) or None
        The cut-offs of three groups by the gene score.
    scaling : {"training", "cohort", "as written"}
        Whether values are scaled as in training, are first standardised within their own cohort, or enter a
        published formula as they are.
    competing_slope : float or None
        If there is a competing event, its risk is this times the gene score, plus the covariates' own terms for it.
    origin : Origin
        The training cohort's name, endpoint, time unit and transform.
    cohort_column : str or None
        With several training cohorts, the column that names them.
    cohorts : dict
        The size, scaling and baseline hazard of each of several training cohorts.

    Examples
    --------
    >>> import pandas as pd
    >>> signature = Signature.from_coefficients({"CHI3L1": 0.5, "DLL3": -0.25})
    >>> signature.predict(pd.DataFrame({"CHI3L1": [8.0], "DLL3": [4.0]}))
    array([3.])
    """

    genes: list[str]
    coefficients: np.ndarray
    centers: np.ndarray
    scales: np.ndarray
    terms: list[Term] = field(default_factory=list)
    strata: list[str] = field(default_factory=list)
    baselines: dict[str, Baseline] = field(default_factory=dict)
    cutoff: float | None = None
    tertiles: tuple[float, float] | None = None
    gene_cutoff: float | None = None
    gene_tertiles: tuple[float, float] | None = None
    scaling: Literal["training", "cohort", "as written"] = "training"
    competing_slope: float | None = None
    origin: Origin = field(default_factory=Origin)
    cohort_column: str | None = None
    cohorts: dict[str, TrainingCohort] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=lambda: Provenance())
    fingerprints: Fingerprints = field(default_factory=Fingerprints)

    @classmethod
    def from_coefficients(
        cls,
        coefficients: Mapping[str, float],
        centers: Mapping[str, float] | None = None,
        scales: Mapping[str, float] | None = None,
    ) -> "Signature":
        """A published formula. It has no cut-off or baseline, so it ranks patients but gives no probabilities.

        Parameters
        ----------
        coefficients : dict
            Each gene's weight.
        centers : dict, optional
            What is subtracted from each gene; by default nothing.
        scales : dict, optional
            What each gene is then divided by; by default 1.

        Returns
        -------
        Signature
            The formula, ready for `apply`.
        """
        genes = list(coefficients.keys())
        scaling: Literal["training", "as written"] = "training"
        if centers is None or not len(centers):
            centers, scaling = dict.fromkeys(genes, 0.0), "as written"
        if scales is None or not len(scales):
            scales = dict.fromkeys(genes, 1.0)
        try:
            numbers = np.array([[column[gene] for gene in genes] for column in (coefficients, centers, scales)], float)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"A formula needs a number for each of its genes: {error}.") from error
        if not genes or len(set(genes)) < len(genes) or not np.isfinite(numbers).all() or (numbers[2] <= 0).any():
            raise InputError("A formula needs at least one gene, each once, with finite numbers and a positive scale.")
        names = [str(gene) for gene in genes]
        return cls(names, numbers[0], numbers[1], numbers[2], scaling=scaling)

    @classmethod
    def load(cls, path: PathName) -> "Signature":
        """Read a file of `save`, of this release or an earlier one, or a results folder's. A newer one is refused."""
        from survsel.model.signature_file import read_signature

        return read_signature(signature_file(path))

    def save(self, path: PathName, with_patients: bool = True) -> None:
        """Write JSON that `load` turns into the same predictions. It holds no patient's values, and can be published.

        Parameters
        ----------
        path : path
            The file to write.
        with_patients : bool
            Also write, beside it, the private file by which `apply` recognises training patients on any scale:
            ``signature.patients.json`` for ``signature.json``. Without it, a signature of version 1 or 2 keeps only
            a rounded baseline and cut-offs.
        """
        from survsel.model.signature_file import write_signature

        write_signature(self, path, with_patients)

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(term.covariate for term in self.terms))

    @property
    def clinical_columns(self) -> list[str]:
        """The columns, other than genes, that the signature reads."""
        return [*self.covariates, *self.strata, *filter(None, [self.cohort_column])]

    @property
    def preparation(self) -> Preparation:
        """What was done to the values on reading. It is empty if it is not known."""
        return self.origin.preparation

    def replay(self, scaling: str = "auto") -> Preparation | None:
        """The preparation that new values repeat under this ``scaling``; None if they are judged by themselves."""
        scalings = [cohort.scaling for cohort in self.cohorts.values()] or [Scaling(self.centers, self.scales)]
        is_repeated = self.preparation.get("transform") in ("logcpm", "ct")
        if self.is_self_normalising:
            own: Preparation = self.preparation if is_repeated else {"transform": "log2"}
            return own | {"if_unlogged": True, "self_normalising": True}
        # Another platform may come logged where training did not, or the reverse.
        is_other_platform = "cohort" in (scaling, self.scaling) and not is_repeated
        if is_other_platform and self._is_early:  # those releases never removed depth
            return {"transform": "log2", "if_unlogged": True}
        if not self.preparation:
            was_unlogged = any((center + 3 * scale > LARGEST_LOG).any() for center, scale in scalings)
            return {"transform": "none"} if was_unlogged else None
        return None if is_other_platform else self.preparation

    @property
    def _is_early(self) -> bool:
        """Whether a release before 0.3.0 made it. Its bare formula must go on giving what it gave."""
        return self.provenance.get("survsel") in ("0.1.0", "0.2.0")

    @property
    def is_self_normalising(self) -> bool:
        """Whether the weights on log values sum to zero, so that a sample's amount of RNA cancels."""
        weights = self.coefficients / self.scales
        return self.scaling != "as written" and bool(abs(weights.sum()) < 1e-12 * np.abs(weights).sum())

    @property
    def symbols(self) -> Mapping[str, str]:
        """The symbols of the genes, where training knew them."""
        return self.origin.symbols

    def table_of(self, X: Any) -> pd.DataFrame:
        """X as a frame. One without column names must be as wide as the training array was."""
        frame = with_annotations(X, self.clinical_columns)
        width = self.provenance.get("array_columns")
        if width and not has_names(X) and frame.shape[1] != width:
            raise InputError(
                f"X has {frame.shape[1]:,} unnamed columns, but the signature was fitted on {width:,}, so its genes "
                "cannot be found by position. Name the columns in both, or give the same ones."
            )
        return frame

    def standardised(self, X: Any) -> np.ndarray:
        """(value - center) / scale, shape (n, genes). Unlogged values first get the transform that training's got."""
        frame = self.table_of(X)
        values, names = (
            np.array(as_numbers(columns_named(frame, self.genes, "genes")), float),
            self._cohort_names(frame),
        )
        if self.scaling == "as written" and np.isnan(values).any():
            raise InputError("A published formula cannot fill missing values. Use `apply`, which takes their mean.")
        centers = np.tile(self.centers, (len(values), 1))
        for name in set(names):
            rows = names == name
            if (
                self.scaling == "cohort"
                or self.is_self_normalising
                or self.preparation.get("transform", "none") != "none"
            ):
                table = (frame if rows.all() else frame[rows]).drop(columns=self.clinical_columns, errors="ignore")
                values[rows] = prepared_genes(table, self.genes, self.replay())
            if self.is_self_normalising:
                centers[rows] = self.cohorts[name].scaling.center if name in self.cohorts else self.centers
            elif self.scaling == "cohort":
                trained = self.cohorts.get(name)
                scaling = trained.scaling if trained else cohort_scaling(values[rows], self.genes)
                values[rows] = scaling.apply(values[rows])
        if self.is_self_normalising:
            values = levelled(values, centers)
        return Scaling(centers, self.scales).apply(values)

    def gene_score(self, X: Any) -> np.ndarray:
        """The genes' part of the risk, shape (n,)."""
        # Unlike a matrix product, this sum rounds alike for equal patients, wherever they stand in X.
        return np.ascontiguousarray(self.standardised(X) * self.coefficients).sum(axis=1)

    def clinical_score(self, X: Any, new_levels: str = "refuse") -> np.ndarray:
        """The covariates' part of the risk, shape (n,)."""
        return (code(self.table_of(X), self.terms, new_levels) * [term.coefficient for term in self.terms]).sum(axis=1)

    def predict(self, X: Any, new_levels: str = "refuse") -> np.ndarray:
        """Each patient's risk. This is the bare formula; `apply` also checks that the cohort suits it.

        Parameters
        ----------
        X : DataFrame, array or AnnData (n, columns)
            Columns are found by name. Unlogged values get the transform that training's got.
        new_levels : {"refuse", "average"}
            With "average", a covariate level that training lacked counts as missing.

        Returns
        -------
        ndarray (n,)
            Log relative hazards, higher being riskier.
        """
        return self.gene_score(X) + self.clinical_score(X, new_levels)

    def competing_risk(self, X: Any, new_levels: str = "refuse") -> np.ndarray | None:
        """Each patient's log relative hazard of the competing event; None if the signature has no model of one."""
        if self.competing_slope is None:
            return None
        weights = [term.coefficient_competing for term in self.terms]
        return self.competing_slope * self.gene_score(X) + code(self.table_of(X), self.terms, new_levels) @ weights

    def risk_group(self, X: Any, groups: int = 2, scaling: str = "auto") -> np.ndarray:
        """Each patient's group, by the cut-offs fixed in training: low or high, or with three groups also middle.

        ``scaling`` is as in `survival`.
        """
        self._require_anchor(self.table_of(X), scaling)
        return self.group_of(self.predict(X), groups)

    def group_of(self, risk: np.ndarray, groups: int = 2) -> np.ndarray:
        """`risk_group` from risks."""
        cutoffs = {2: self.cutoff, 3: self.tertiles}.get(groups)
        if cutoffs is None:
            raise InputError(f"This signature has no cut-offs for {groups} risk groups.")
        return risk_groups(risk, np.atleast_1d(cutoffs))

    def survival(self, X: Any, times: float | Sequence[float], scaling: str = "auto") -> pd.DataFrame:
        """Probabilities of not having had the event. With a competing event, they are 1 less the cumulative incidence.

        Parameters
        ----------
        X : DataFrame, array or AnnData (n, columns)
            One row for each patient. Genes, covariates and strata are found by name.
        times : float or list of float
            In the training unit, and within the training follow-up.
        scaling : {"auto", "cohort"}
            A signature of several cohorts scales a new one within itself. "cohort" is your word that its mix of
            patients is like that in training, without which it gives no probabilities.

        Returns
        -------
        DataFrame
            One row for each patient and one column for each time.
        """
        frame, horizons = self.table_of(X), np.atleast_1d(np.asarray(times, float))
        risk, baselines = self.predict(frame), self.baselines_of(frame)
        self._require_anchor(frame, scaling)
        for rows, baseline in baselines:
            if baseline is None:
                strata = listed(dict.fromkeys(stratum_labels(frame[rows], self.strata)))
                lacking = f" for the strata {strata}: training lacked them" if self.baselines else ""
                raise InputError(f"The signature has no baseline hazard{lacking}.")
            if (outside := ~((horizons >= 0) & (horizons <= baseline.follow_up))).any():
                raise InputError(
                    f"The times {listed(f'{time:g}' for time in horizons[outside])} lie outside the follow-up of "
                    f"training, which runs from 0 to {baseline.follow_up:g}. Check the unit."
                )
        return pd.DataFrame(survival_at(baselines, risk, horizons, self.competing_risk(frame)), frame.index, horizons)

    def _require_anchor(self, frame: pd.DataFrame, scaling: str) -> None:
        if self.scaling != "cohort" or self._is_early or set(self._cohort_names(frame)) <= set(self.cohorts):
            return
        if self.is_self_normalising:
            raise InputError("On a new platform this panel only ranks patients. Adapt it with `apply`.")
        if scaling != "cohort":
            raise InputError(f"This signature scales a new cohort within itself, {RANKS_ONLY}")

    def baselines_of(self, frame: pd.DataFrame) -> Baselines:
        strata, names = stratum_labels(frame, self.strata, self.baselines), self._cohort_names(frame)
        found = []
        for name, stratum in dict.fromkeys(zip(names, strata, strict=True)):
            baselines = self.cohorts[name].baselines if name in self.cohorts else self.baselines
            found.append(((names == name) & (strata == stratum), baselines.get(stratum)))
        return found

    def _cohort_names(self, frame: pd.DataFrame) -> np.ndarray:
        columns = [self.cohort_column] if self.cohort_column and self.cohort_column in frame else []
        return stratum_labels(frame, columns, self.cohorts)

    def among(self, kept: np.ndarray) -> "Signature":
        """The formula with only the genes flagged in ``kept``, and no scaling of particular training cohorts."""
        genes = [gene for gene, is_kept in zip(self.genes, kept, strict=True) if is_kept]
        numbers: dict[str, Any] = {name: getattr(self, name)[kept] for name in ("coefficients", "centers", "scales")}
        if self.is_self_normalising:  # the weight of the others is shared out, so that the sum stays zero
            numbers["coefficients"] -= (numbers["coefficients"] / numbers["scales"]).mean() * numbers["scales"]
        return replace(self, genes=genes, cohorts={}, cohort_column=None, **numbers)

    def genes_only(self) -> "Signature":
        """The gene score alone. The baselines belong to the whole model, so it has none."""
        if not self.terms and not self.strata:
            return self
        cutoff, tertiles = (self.gene_cutoff, self.gene_tertiles) if self.terms else (self.cutoff, self.tertiles)
        cohorts = {name: replace(cohort, baselines={}) for name, cohort in self.cohorts.items()}
        bare = replace(self, terms=[], strata=[], baselines={}, cohorts=cohorts, competing_slope=None)
        return replace(bare, cutoff=cutoff, tertiles=tertiles)

    @property
    def follow_up(self) -> float | None:
        """Where the longest baseline ends."""
        return max((baseline.follow_up for baseline in self.baselines.values()), default=None)

    def gene_table(self) -> pd.DataFrame:
        """The formula: gene, coefficient, center, scale."""
        columns = {"gene": self.genes, "coefficient": self.coefficients, "center": self.centers, "scale": self.scales}
        return pd.DataFrame(columns)

    def covariate_table(self) -> pd.DataFrame:
        """The rest of the formula: covariate, level, coefficient, center, and any coefficient_competing."""
        competing = [] if self.competing_slope is None else ["coefficient_competing"]
        return pd.DataFrame(
            map(asdict, self.terms), columns=["covariate", "level", "coefficient", "center", *competing]
        )

    def __repr__(self) -> str:
        adjusted = f", adjusted for {listed(self.covariates)}" if self.terms else ""
        return f"<Signature of {listed(self.genes, 20) if self.genes else 'no genes'}{adjusted}>"

    def _repr_html_(self) -> str:
        return self.gene_table().to_html(index=False, classes="tex2jax_ignore mathjax_ignore")


def signature_file(path: PathName) -> Path:
    """The file itself, or the signature of a results folder."""
    return Path(path, "signature.json") if Path(path).is_dir() else Path(path)


def levelled(values: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Log values (n, genes) less each sample's own level, which is its mean departure from the ``centers``.

    A gap takes the centre, and so adds nothing to a self-normalising score whatever the sample's level.
    """
    departures = np.ma.masked_invalid(values - centers)
    return centers + (departures - departures.mean(axis=1, keepdims=True)).filled(0.0)


def cohort_scaling(values: np.ndarray, genes: Sequence[str]) -> Scaling:
    """A cohort's own means and standard deviations, which use no outcome."""
    if len(values) < FEWEST_TO_SCALE:
        raise InputError(
            f"Scaling within a cohort needs at least {FEWEST_TO_SCALE} patients, and there are {len(values)}. To score "
            "fewer, first adapt the signature to a larger cohort from their platform (apply --save-adapted)."
        )
    require_enough_values(values, genes)
    return standardise(values)[1]


def require_enough_values(values: np.ndarray, genes: Sequence[str]) -> None:
    """A gene's mean and spread in a cohort must not be those of a few of its patients."""
    known = (~np.isnan(values)).sum(axis=0)
    if (is_thin := (known > 0) & are_too_few(known, len(values))).any():
        raise InputError(
            f"Fewer than {FEWEST_SHOWN} patients have a value of {listed(np.array(genes)[is_thin])}, which is too few "
            "to show its mean in this cohort. Remove those values, and add --allow-missing (in Python, "
            "allow_missing=True)."
        )
