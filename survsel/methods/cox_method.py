"""survsel's own method: its settings, and the steps from training patients to a short gene list."""

from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.frames import Names, as_names
from survsel.cohort.intake import checked_cohort
from survsel.errors import InputError, require_count
from survsel.methods.freezing import freeze
from survsel.methods.inner_folds import rehearse
from survsel.methods.plan import LONGEST_LIST, Plan
from survsel.methods.training import GeneScore, Training
from survsel.methods.tuning import Tuning, tune
from survsel.model.provenance import Provenance
from survsel.model.signature import Signature
from survsel.objectives.cox import CoxObjective
from survsel.objectives.cox_loss import CoxLoss
from survsel.optimizers import Proposer, optimizer_name, resolve_optimizer
from survsel.searching.driver import SearchResult, search
from survsel.searching.refinement import fill, swap
from survsel.workers import RandomState, one_thread

UNLIMITED_WEIGHT = 0.9
LARGEST_POOL = 5000
SMALLEST_SPREAD = 0.05  # of the gene score, in log hazard
PANEL_SIZES = (1, 2, 3, 5, 10, 15, 20)


@dataclass(frozen=True, eq=False)
class Choice:
    """What one selection found.

    ``panels`` holds the best list of each size, by its number of genes with the forced ones, and ``shortest`` is the
    size of the shortest that is about as good as the longest.
    """

    score: GeneScore
    panels: dict[int, GeneScore]
    shortest: int | None
    slope: float
    tuning: dict[str, Any]
    search: SearchResult
    steps: pd.DataFrame
    notes: list[str]


@dataclass(eq=False, repr=False)
class CoxMethod:
    """`CoxSelector`, which describes the settings, without scikit-learn: importing that costs a command a second."""

    optimizer: str | Proposer = "aoaga"
    n_genes: int | str | None = "auto"
    penalizer: float | str = "auto"
    refine: bool = True
    random_state: RandomState = 0
    _: KW_ONLY
    pool_size: int | str | None = "auto"
    population: int = 25
    iterations: int = 100
    calibrate: bool = True
    covariates: Names = None
    strata: Names = None
    cohort: str | None = None
    include: Names = None
    candidates: Names = None
    filter_p: float | None = None
    as_genes: Names = None
    replicates: str = "mean"
    panel: int | str | None = None
    engine: str = "fast"
    ties: str = "efron"

    def roles(self) -> Roles:
        """The roles of X's columns. Bad settings are refused here, before any work is done."""
        CoxObjective(0.0 if self.penalizer == "auto" else cast(float, self.penalizer), self.engine, self.ties)
        resolve_optimizer(self.optimizer)
        if self.filter_p is not None and not (isinstance(self.filter_p, Real) and 0 < self.filter_p <= 1):
            raise InputError(f"filter_p must be a p-value above 0 and at most 1, not {self.filter_p!r}.")
        return Roles(
            covariates=as_names(self.covariates),
            strata=as_names(self.strata),
            cohort=self.cohort,
            include=as_names(self.include),
            candidates=None if self.candidates is None else as_names(self.candidates),
            as_genes=as_names(self.as_genes),
            replicates=self.replicates,
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the genes.

        Parameters
        ----------
        X : DataFrame, array, AnnData or Dataset (patients, columns)
        y : structured array of (event, time), or DataFrame with those columns
            It can be left out if X is a Dataset, or AnnData with ``event`` and ``time`` in ``obs``.

        Returns
        -------
        CoxSelector
            This selector, fitted.
        """
        return self.learn(self.prepare(checked_cohort(X, y, self.roles())), X)

    def prepare(self, cohort: Cohort) -> Training:
        """These patients, made ready for this method and for the baselines beside it."""
        return Training(cohort, self.ties, self.filter_p)

    def learn(self, training: Training, X: Any) -> Self:
        """Choose the genes, and set the fitted attributes. ``training`` was made from X."""
        with one_thread():
            choice = self.choose(training, self.random_state)
            self.slope_, self.tuning_ = choice.slope, choice.tuning
            self.search_, self.steps_ = choice.search, choice.steps
            self.notes_ = [*training.cohort.warnings, *training.cohort.notes, *choice.notes]
            self.signature_ = self.signature_of(training, choice.score)
        self.notes_ += training.notes
        self.genes_ = list(self.signature_.genes)
        self.unique_times_ = np.unique(training.sets.time)
        self.shortest_panel_ = choice.shortest
        names = training.cohort.genes[training.cohort.candidates]
        self.panels_ = {size: pd.Series(b, names[genes]) for size, (genes, b) in choice.panels.items()}
        return self

    def signature_of(self, training: Training, score: GeneScore) -> Signature:
        """A gene score of this selection, frozen with the record of its settings."""
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        settings["optimizer"] = optimizer_name(self.optimizer)
        if self.candidates is not None:
            settings["candidates"] = f"{len(training.cohort.candidates)} genes"
        record = Provenance(settings=settings, tuning=self.tuning_, slope=self.slope_, notes=self.notes_)
        return freeze(training, score, record)

    def choose(self, training: Training, random_state: RandomState) -> Choice:
        """Tune, screen, search, refine and calibrate. The method itself is not changed."""
        tuning = self._tune(training)
        plan, forced = tuning.plan, len(training.cohort.forced)
        pool = plan.matrix.usable if self.pool_size is None else plan.pool
        weight = UNLIMITED_WEIGHT if self.n_genes is None else 1.0
        values = training.standardised(training.cohort.candidates[pool]).values.T
        loss = CoxLoss(training.sets, values, plan.ridge[pool], training.fixed, self.engine, weight)
        mask, found, steps = self._search(loss, plan.size, random_state)
        coefficients = loss.fit(mask).genes if self.n_genes is None else plan.coefficients(loss, pool, mask)
        slope, notes = self._slope(tuning, coefficients, values[mask])
        order = np.argsort(-np.abs(coefficients), kind="stable")
        score = GeneScore(pool[mask][order], slope * coefficients[order])
        settled = {
            "signal": plan.signal if tuning.evidence else "not tuned",
            "log_bayes_factors": tuning.evidence,
            "n_genes": forced + len(order),
            "median_penalizer": float(np.median(loss.ridge) / len(training.sets)),
            "pool_size": len(pool),
            "candidates": plan.matrix.n_usable,
        }
        panels = {forced + size: GeneScore(*plan.quick_list(size)) for size in PANEL_SIZES if size <= len(plan.pool)}
        return Choice(score, panels, None, slope, settled, found, steps, notes)

    def _tune(self, training: Training) -> Tuning:
        forced, usable, events = len(training.cohort.forced), training.matrix.n_usable, training.sets.event.sum()
        wanted = None if self.n_genes in ("auto", None) else require_count("n_genes", self.n_genes, 1)
        if (room := (wanted or LONGEST_LIST) - forced) < 1:
            raise InputError(f"{forced} forced genes leave nothing to choose. Set n_genes above {forced}.")
        pool_size = None if self.pool_size in ("auto", None) else require_count("pool_size", self.pool_size, 1)
        if max(pool_size or 0, wanted or 0) > LARGEST_POOL:
            raise InputError(f"n_genes and pool_size may be at most {LARGEST_POOL:,}; None sets no limit.")
        penalizer = None if self.penalizer == "auto" else float(self.penalizer)
        if penalizer == 0 and (wanted or 0) >= events:
            raise InputError(f"{events} events cannot support {wanted} genes without a penalty.")
        if self.n_genes is None and self.pool_size is None and penalizer is not None:
            return Tuning(Plan(training.matrix, usable, np.arange(0), penalizer), {})
        tuning = tune(training.matrix, min(room, LONGEST_LIST), wanted and room, penalizer, pool_size)
        if tuning.plan.size > (available := len(tuning.plan.pool)):
            raise InputError(
                f"n_genes={wanted} cannot be reached: there are only {available} distinct, varying genes to "
                "choose from. Ask for fewer, or widen the pool or the candidates."
            )
        return tuning

    def _search(self, loss: CoxLoss, size: int, seed: RandomState) -> tuple[np.ndarray, SearchResult, pd.DataFrame]:
        limit = None if self.n_genes is None else size
        found = search(loss, loss.n_features, self.optimizer, self.population, self.iterations, limit, seed)
        mask = found.mask
        steps = {"no genes": np.zeros_like(mask), "random start": found.first_mask, "search": mask}
        if limit and (self.refine or self.n_genes != "auto"):
            steps["fill"] = mask = fill(loss, mask, limit)
        if limit and self.refine:
            steps["swap"] = mask = swap(loss, mask)
        masks = np.array(list(steps.values()))
        likelihoods = loss.log_likelihood(masks)
        gains = np.diff(likelihoods, prepend=likelihoods[0])
        table = {
            "step": list(steps),
            "n_genes": masks.sum(axis=1),
            "apparent_log_likelihood": likelihoods,
            "gain": gains,
        }
        return mask, found, pd.DataFrame(table)

    def _slope(self, tuning: Tuning, coefficients: np.ndarray, values: np.ndarray) -> tuple[float, list[str]]:
        if self.n_genes is None or not self.calibrate:
            return 1.0, ["The gene score was not calibrated: use it to rank patients, not for survival probabilities."]
        slope = (tuning.rehearsal or rehearse(tuning.plan, len(coefficients))).slope
        floor = SMALLEST_SPREAD / spread if (spread := float((coefficients @ values).std())) > 0 else 1.0
        if slope > floor:
            return slope, []
        return floor, ["The gene score did not predict in inner folds, so its coefficients were set to a small floor."]
