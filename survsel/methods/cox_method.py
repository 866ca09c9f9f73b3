"""survsel's own method: its settings, and the steps from training patients to a short gene list."""

from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.frames import Names, as_names
from survsel.cohort.intake import training_cohort
from survsel.errors import InputError, require_count
from survsel.methods.prior import Prior, checked_prior
from survsel.methods.projection import Projection
from survsel.methods.selection import LONGEST_LIST, LONGEST_PANEL, Choice, LengthRule, SearchSettings, Sizes, select
from survsel.methods.self_normalising import Balance
from survsel.methods.shared_products import SharedProducts
from survsel.methods.training import GeneScore, Training, freeze
from survsel.model.signature import Provenance, Signature
from survsel.objectives.cox import CoxObjective
from survsel.optimizers import Proposer, optimizer_name, resolve_optimizer
from survsel.workers import RandomState, one_thread

LARGEST_POOL = 5000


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
    replicates: str | None = None
    log_transform: bool = True
    panel: int | str | None = None
    engine: str = "fast"
    ties: str = "efron"
    prior: Any = None
    self_normalising: bool = False

    def roles(self) -> Roles:
        """The roles of X's columns. Bad settings are refused here, before any work is done."""
        CoxObjective(0.0 if self.penalizer == "auto" else cast(float, self.penalizer), self.engine, self.ties)
        resolve_optimizer(self.optimizer)
        if self.filter_p is not None and not (isinstance(self.filter_p, Real) and 0 < self.filter_p <= 1):
            raise InputError(f"filter_p must be a p-value above 0 and at most 1, not {self.filter_p!r}.")
        if self.self_normalising and as_names(self.include):
            raise InputError("A self-normalising list cannot have forced genes. Limit its candidates instead.")
        return Roles(
            covariates=as_names(self.covariates),
            strata=as_names(self.strata),
            cohort=self.cohort,
            include=as_names(self.include),
            candidates=None if self.candidates is None else as_names(self.candidates),
            as_genes=as_names(self.as_genes),
            replicates=self.replicates,
            transform="auto" if self.log_transform else "none",
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the genes.

        Parameters
        ----------
        X : DataFrame, array, AnnData or Dataset (patients, columns)
            One row for each patient, with the genes and any covariates and strata.
        y : structured array of (event, time), or DataFrame with those columns
            It can be left out if X is a Dataset, or AnnData with ``event`` and ``time`` in ``obs``.

        Returns
        -------
        CoxSelector
            This selector, fitted.
        """
        return self.learn(self.prepare(training_cohort(X, y, self.roles())), X)

    def prepare(self, cohort: Cohort, shared: SharedProducts | None = None) -> Training:
        """These patients, made ready for this method and for the baselines beside it."""
        return Training(cohort, self.ties, self.filter_p, shared)

    def learn(self, training: Training, X: Any, prior: Prior | None = None) -> Self:
        """Choose the genes, and set the fitted attributes. ``training`` was made from X, and ``prior`` is checked."""
        with one_thread():
            self.prior_ = prior or checked_prior(self.prior, training.cohort, X)
            choice = self.choose(self.projection(training), self.random_state)
            self.slope_, self.tuning_ = choice.slope, choice.tuning
            self.search_, self.steps_ = choice.search, choice.steps()
            self.notes_ = [*training.cohort.account.warnings, *training.cohort.account.notes, *choice.notes]
            if self.prior_ is not None:
                self.tuning_["prior_record"] = self.prior_.record
                self.notes_ += self.prior_.notes
            self.signature_ = self.signature_of(training, choice.score)
        self.notes_ += training.notes
        self.genes_ = list(self.signature_.genes)
        owners = [self.signature_.baselines, *(cohort.baselines for cohort in self.signature_.cohorts.values())]
        steps = [baseline.times for own in owners for baseline in own.values()]
        self.unique_times_ = np.unique(np.concatenate([training.sets.time, *steps]))
        self.shortest_panel_ = choice.shortest
        names = training.cohort.genes[training.cohort.candidates]
        self.panels_ = {size: pd.Series(b, names[genes]) for size, (genes, b, _) in choice.panels.items()}
        return self

    def signature_of(self, training: Training, score: GeneScore) -> Signature:
        """A gene score of this selection, frozen with the record of its settings."""
        settings = {setting.name: getattr(self, setting.name) for setting in fields(self)}
        settings["optimizer"] = optimizer_name(self.optimizer)
        settings["prior"] = self.prior_ and list(self.prior_.z)
        if self.candidates is not None:
            settings["candidates"] = f"{len(training.cohort.candidates)} genes"
        record = Provenance(settings=settings, tuning=self.tuning_, slope=self.slope_, notes=self.notes_)
        return freeze(training, score, record)

    def panel_score(self, training: Training, size: int) -> GeneScore:
        panel, cohort = self.panels_[size], training.cohort
        genes = cohort.candidates.searchsorted(cohort.genes.get_indexer(panel.index))
        return GeneScore(genes, panel.to_numpy(), per_unit=bool(self.self_normalising and self.cohort))

    def panel_signature(self, cohort: Cohort, size: int) -> Signature:
        training = self.prepare(cohort)
        return self.signature_of(training, self.panel_score(training, size))

    def projection(self, training: Training) -> Projection:
        """The likelihood that this method, once fitted, judges lists by."""
        return self.plain_projection(training).with_prior(getattr(self, "prior_", None))

    def plain_projection(self, training: Training) -> Projection:
        penalizer = None if self.penalizer == "auto" else float(self.penalizer)
        return Projection(training, penalizer, self.engine, Balance.of(training) if self.self_normalising else None)

    def choose(self, judge: Projection, random_state: RandomState, with_panels: bool = True) -> Choice:
        """Fit the reference model, screen, search and calibrate. The method itself is not changed."""
        settings = SearchSettings(self.optimizer, self.population, self.iterations, self.refine, random_state)
        return select(judge, self._sizes(judge.training), settings, self.calibrate, with_panels)

    def _sizes(self, training: Training) -> Sizes:
        forced, events = len(training.cohort.forced), int(training.sets.event.sum())
        wanted = None if self.n_genes in ("auto", None) else require_count("n_genes", self.n_genes, 1)
        longest = (wanted or LONGEST_LIST) - forced
        if longest < 1:
            raise InputError(f"{forced} forced genes leave nothing to choose. Set n_genes above {forced}.")
        pool = None if self.pool_size in ("auto", None) else require_count("pool_size", self.pool_size, 1)
        if max(pool or 0, wanted or 0) > LARGEST_POOL:
            raise InputError(f"n_genes and pool_size may be at most {LARGEST_POOL:,}; None sets no limit.")
        if self.penalizer == 0:
            if (wanted or 0) >= events:
                raise InputError(f"{events} events cannot support {wanted} genes without a penalty.")
            longest = min(longest, events - 1)
        panel = self.panel
        if panel not in (None, "shortest"):
            panel = require_count("panel", panel, forced + 1) - forced
            if panel > min(longest, LONGEST_PANEL):
                raise InputError(f'panel must be "shortest" or at most {forced + min(longest, LONGEST_PANEL)} genes.')
        if panel is not None and (self.n_genes is None or not self.refine):
            raise InputError("A panel needs refinement and a limit on the list. Set n_genes to its size instead.")
        rule: LengthRule = "exact" if wanted else "auto"
        if self.n_genes is None:
            rule = "unlimited"
        return Sizes(rule, longest, pool or self.pool_size, panel)
