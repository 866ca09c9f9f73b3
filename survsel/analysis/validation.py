"""`validate`: honest figures for a method and its rivals, from rerunning every step of them inside each split."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from survsel.analysis.description import concluded, fitted_run, is_classifier, with_test_cohorts
from survsel.cohort.cohort import Cohort, Roles
from survsel.cohort.dataset import Account, Dataset
from survsel.cohort.frames import Names, as_names, has_names, with_annotations
from survsel.cohort.intake import training_cohort
from survsel.errors import InputError, about, listed, require_choice, require_count
from survsel.evaluation import external, predictors
from survsel.evaluation.assessment import Assessment, as_horizons, assess
from survsel.evaluation.held_out import OURS, Method, Prediction, hold_out
from survsel.evaluation.predictors import WITHOUT_PRIOR, SurvivalFold
from survsel.evaluation.shuffles import p_value, shuffled_run, statistics
from survsel.evaluation.splits import Splitting
from survsel.methods.baselines import BASELINES, baseline_signature
from survsel.methods.cox_method import CoxMethod
from survsel.methods.each_gene import gene_table
from survsel.methods.knowledge import GeneSets, as_gene_sets
from survsel.methods.prior import Prior, checked_prior
from survsel.methods.shared_products import SharedProducts
from survsel.methods.training import FEWEST_EVENTS, Training
from survsel.metrics.accuracy import time_grid
from survsel.model.signature import Signature
from survsel.model.survival import require_risk_groups
from survsel.reporting.finding import Run, Settings
from survsel.reporting.results import Validation
from survsel.workers import RandomState, child_seeds, run_tasks, workers_that_fit

BUILT_IN = (*BASELINES, "random")
DEFAULT_BASELINES = ("lasso", "random")

# Threads wait for each other in Python code. From about this many folds, that costs more than starting processes.
_FOLDS_WORTH_PROCESSES = 300


def named_rivals(baselines: Any) -> dict[str, Any]:
    """Each rival by its name in the tables."""
    if isinstance(baselines, Mapping):
        external.require_own_names(baselines)
        return dict(baselines)
    names = list(BUILT_IN) if as_names(baselines) == ["all"] else as_names(baselines)
    for name in names:
        require_choice("A baseline", name, BUILT_IN)
    return {name: name for name in names}


@dataclass
class LineUp:
    selector: Any
    rivals: dict[str, Any]
    prior: Prior | None = None

    @property
    def is_ours(self) -> bool:
        return isinstance(self.selector, CoxMethod)

    @property
    def like(self) -> CoxMethod:
        """The settings under which a fold's genes are prepared."""
        return self.selector if self.is_ours else CoxMethod(replicates="first")

    @property
    def built_in(self) -> dict[str, str]:
        return {name: rival for name, rival in self.rivals.items() if isinstance(rival, str) and rival in BUILT_IN}

    @property
    def frozen(self) -> dict[str, Signature | str]:
        """The rivals that learn nothing here: signatures, and columns of scores."""
        others = {name: rival for name, rival in self.rivals.items() if name not in self.built_in}
        return {name: rival for name, rival in others.items() if isinstance(rival, Signature | str)}

    @property
    def short_baselines(self) -> list[str]:
        return [name for name, kind in self.built_in.items() if name == kind and kind not in ("ridge", "random")]

    @property
    def suits_threads(self) -> bool:
        """survsel's kernels let threads run side by side. Other code may not, and gets worker processes."""
        is_compiled = self.is_ours and self.like.engine == "fast"
        return is_compiled and len(self.built_in) + len(self.frozen) == len(self.rivals)

    def roles(self, compared: list[str]) -> Roles:
        roles = self.like.roles()
        wanted = [*compared, *external.columns_of(self.frozen)]
        return replace(roles, compared=[name for name in wanted if name not in roles.include])

    def fresh_copy(self, **changed: Any) -> CoxMethod:
        """An unfitted selector with the same settings."""
        settings = {one.name: deepcopy(getattr(self.selector, one.name)) for one in fields(CoxMethod)}
        return type(self.selector)(**settings | changed)

    def fitted(self, training: Training, X: Any, seed: int) -> tuple[CoxMethod, dict[str, Signature]]:
        """A copy of survsel's selector fitted on every patient, and the signatures of its short baselines."""
        fitted = self.fresh_copy().learn(training, X, self.prior)
        size = len(fitted.genes_) - len(training.cohort.forced)
        stored = {name: baseline_signature(name, training, size, seed) for name in self.short_baselines}
        if self.prior is not None:
            stored[WITHOUT_PRIOR] = self.fresh_copy(prior=None).learn(training, X).signature_
        return fitted, stored

    def methods(self, X: Any, cohort: Cohort, seed: int, reseed: bool) -> dict[str, Method[SurvivalFold]]:
        ours = partial(predictors.selection, reseed, self.prior)
        methods: dict[str, Method[SurvivalFold]] = {
            OURS: ours if self.is_ours else _estimator(self.selector, X, cohort)
        }
        if self.prior is not None:
            methods[WITHOUT_PRIOR] = partial(predictors.without_prior, reseed)
        for name, rival in self.rivals.items():
            if name in self.frozen:
                methods[name] = partial(predictors.fixed, Prediction(self._risks(name, cohort)))
            elif name not in self.built_in:
                methods[name] = _estimator(rival, X, cohort)
            elif rival == "random":
                methods[name] = partial(predictors.at_random, seed)
            else:
                methods[name] = partial(predictors.baseline, BASELINES[rival])
        return methods | {"clinical" if cohort.roles.covariates else "kaplan_meier": predictors.without_genes}

    def _risks(self, name: str, cohort: Cohort) -> np.ndarray:
        """A frozen rival's risks. A signature is scaled within each of several cohorts, and must have seen nobody."""
        rival, risk = self.frozen[name], np.empty(len(cohort))
        if isinstance(rival, str):
            return external.score_column(cohort, rival)
        is_rescaled = cohort.roles.cohort and rival.scaling == "training"
        how = external.Matching("cohort" if is_rescaled else "auto", allow_missing=True)
        for study, own in replace(cohort, candidates=np.arange(len(cohort.genes))).each_study().items():
            with about(f"The rival {name}"):
                scored = external.matched(rival, {}, replace(own, account=Account()), how)
            if scored.seen[OURS].any():
                raise InputError(f"The rival {name} was trained on some of these patients, so it cannot be compared.")
            cohort.account.notes += [
                f"{name} in {study or 'this cohort'}: {text}" for text in scored.cohort.account.warnings
            ]
            risk[cohort.study == study] = scored.ours.signature.predict(scored.ours.frame)
        return risk


def _estimator(estimator: Any, X: Any, cohort: Cohort) -> Method[SurvivalFold]:
    """It gets X as the user gave it, less any column that repeats the outcome."""
    from survsel.evaluation.estimators import Estimator

    # A data set keeps the cohorts' names apart from the genes, and most estimators could not read them.
    settings = estimator.get_params() if hasattr(estimator, "get_params") else {}
    takes_cohort = any(name.endswith("cohort") for name in settings)
    frame = with_annotations(X, [name for name in cohort.roles.clinical if takes_cohort or name != cohort.roles.cohort])
    if leaks := [name for name in cohort.endpoints if name in cohort.genes]:
        frame = frame.drop(columns=leaks)
    return Estimator(estimator, frame if has_names(X) else frame.to_numpy(), frame.columns)


def validate(
    selector: Any,
    X: Any,
    y: Any = None,
    folds: int = 5,
    repeats: int = 3,
    random_state: RandomState = 0,
    n_jobs: int | None = -1,
    *,
    cv: Any = None,
    groups: Any = None,
    baselines: Names | Mapping[str, Any] = DEFAULT_BASELINES,
    permutations: int = 0,
    times: Sequence[float] | None = None,
    time_unit: str | None = None,
    risk_groups: int = 2,
    adjust: Names = None,
    by: str | None = None,
    gene_sets: GeneSets = None,
    progress: bool = True,
) -> Validation:
    """Measure a method on held-out patients, and fit a copy of it on all of them.

    With three or more cohorts, each is left out in turn. Otherwise the patients are split into repeated folds.

    Parameters
    ----------
    selector : CoxSelector, KNNSelector, or any scikit-learn-style survival estimator or Pipeline
        It is not changed, and its rows in the tables are called "survsel".
    X : DataFrame, array, AnnData or Dataset (n, columns)
        The test cohorts of a Dataset from ``read_cohorts`` are validated too.
    y : structured array (n,) of (event, time), or class labels
        A Dataset brings its own.
    folds : int
        How many parts the patients are split into. Each is held out in turn.
    repeats : int
        How many times the split into folds is drawn afresh.
    random_state : int, Generator or None
        Of the folds and of the searches in them. The result does not depend on ``n_jobs``.
    n_jobs : int
        Workers; -1 is one for each core.
    cv : int, splitter or list of (train, test), optional
        Your own splits, as in scikit-learn, in place of ``folds`` and ``repeats``.
    groups : array (n,), optional
        Rows of one group never fall on both sides of a split.
    baselines : list of str, "all", or dict
        Among "lasso", "elastic_net", "univariate", "ridge" and "random". A dict gives each name an estimator, a
        Signature, one of these five, or a column that holds a clinical score.
    permutations : int
        Shuffles for a permutation test. Each reruns the selection in every split.
    times : list of float, optional
        Horizons of the AUC, Brier score and calibration; by default round ones, such as 1, 3 and 5 years.
    time_unit : {"days", "weeks", "months", "years"}, optional
        The unit of y, where it is not known already.
    risk_groups : {2, 3}
        Split the patients at the median of the training risks, or at their tertiles.
    adjust : list of str, optional
        Clinical columns that the gene score is adjusted for; by default the selector's covariates.
    by : str, optional
        A clinical column whose subgroups are compared, among held-out patients.
    gene_sets : path of a GMT file, "hallmark", or dict of lists of genes, optional
        Pathways to test against the outcome, and to compare with the score.
    progress : bool
        Show a progress bar.

    Returns
    -------
    Validation
        The verdict, the held-out figures, and the selector as fitted on every patient.

    Examples
    --------
    >>> from data_loaders import load
    >>> from survsel import CoxSelector
    >>> result = validate(CoxSelector(), load("nsbcd"), repeats=1)
    >>> result.harrell_c.evaluation
    'cross-validated'
    """
    splitting = Splitting(folds, repeats, random_state, cv, groups)
    require_count("permutations", permutations, 0)
    if gene_sets is not None and not isinstance(selector, CoxMethod):
        raise InputError("Gene sets are tested beside a CoxSelector only.")
    if is_classifier(selector):
        from survsel.analysis.classification import validate_classifier

        if permutations or times is not None or adjust or by:
            raise InputError("For class labels, validate has no permutations, times, adjustment or subgroups.")
        rivals = named_rivals(baselines) if isinstance(baselines, Mapping) else {}
        return validate_classifier(selector, X, y, splitting, rivals, n_jobs, progress)

    line_up = LineUp(selector, named_rivals(baselines))
    cohort = training_cohort(X, y, line_up.roles([*as_names(adjust), *as_names(by)]), numbers_only=line_up.is_ours)
    cohort = replace(cohort, origin=cohort.origin.in_unit(time_unit))
    if cv is None:
        fewest = max(folds, math.ceil(FEWEST_EVENTS * folds / (folds - 1)))
        cohort.outcome.require_events(fewest, f"validation in {folds} folds")
    splits = splitting.of_cohort(X, y, cohort)
    horizons = as_horizons(times, cohort.outcome, cohort.origin.time_unit)
    grid = time_grid(horizons, cohort.outcome.time)
    scheme, folds, repeats = splitting.scheme(splits, len(cohort.studies))
    skipped = _only_in_test_cohorts([*as_names(adjust), *as_names(by)], cohort, X)
    settings = Settings(
        scheme=scheme,
        folds=folds,
        repeats=repeats,
        random_state=random_state,
        grouped=groups is not None,
        baselines=list(line_up.rivals),
        permutations=permutations,
        times=horizons.tolist(),
        risk_groups=require_risk_groups(risk_groups),
        adjust=[name for name in as_names(adjust) if name not in skipped],
        by=None if by in skipped else by,
        cohorts=cohort.studies,
        built_in=line_up.built_in,
    )
    cohort.require_facts([*settings.adjust, *as_names(settings.by)])

    training = line_up.like.prepare(cohort)  # refuses bad input before any worker starts
    line_up.prior, sets = checked_prior(line_up.like.prior, training.cohort, X), as_gene_sets(gene_sets, cohort)
    methods: dict[str, Any] = line_up.methods(X, cohort, splitting.list_seed, reseed=cv is None)
    n_jobs = workers_that_fit(n_jobs, len(cohort), len(cohort.candidates))
    prepare = partial(SurvivalFold, cohort, line_up.like, grid)
    final, tests = (
        cache(partial(line_up.fitted, training, X, splitting.list_seed)),
        cache(partial(gene_table, training)),
    )
    label = "Validating" if progress else None
    parts = hold_out(methods, prepare, splits, n_jobs, label, line_up.suits_threads, [final, tests])
    shuffles = None
    if permutations:
        seeds, label = child_seeds(splitting.shuffle_seed, permutations), "Permuting" if progress else None
        products = SharedProducts.of(cohort, training.matrix) if line_up.is_ours else None
        shared = (methods[OURS], cohort, line_up.like, splits, products)
        threads = line_up.suits_threads and permutations * len(splits) < _FOLDS_WORTH_PROCESSES
        shuffles = pd.DataFrame(run_tasks(shuffled_run, seeds, shared, n_jobs, label, threads=threads))

    fitted, stored = final() if line_up.is_ours else (methods[OURS].fit(cohort), {})
    run = fitted_run(fitted, training, cohort, settings, sets)
    if line_up.is_ours:
        run.gene_tests = tests()
    elif (genes := methods[OURS].genes_of(fitted)) is not None:
        run.genes = pd.DataFrame({"gene": genes})
    _add_held_out(run, assess(parts, cohort, scheme, grid, [split.train for split in splits]), shuffles)
    result = Validation(**concluded(run), baselines=stored, p_values=run.p_values)
    return with_test_cohorts(
        result, X, times=times, adjust=adjust, by=by, risk_groups=risk_groups, rivals=line_up.frozen
    )


def _only_in_test_cohorts(names: list[str], training: Cohort, data: Any) -> list[str]:
    """Those of these clinical columns that a test cohort has and training lacks, which is noted."""
    tests = [data.cohorts[name].clinical for name in data.tests] if isinstance(data, Dataset) else []
    known = training.clinical.dropna(axis=1, how="all")
    if found := [name for name in names if name not in known and any(name in own for own in tests)]:
        training.account.notes.append(f"The training cohorts lack {listed(found)}, so only test cohorts use it.")
    return found


def _add_held_out(run: Run, assessed: Assessment, shuffles: pd.DataFrame | None) -> None:
    parts, rows = [part.held_out for part in assessed.parts], assessed.rows
    run.assessment, run.shuffles = assessed, shuffles
    run.scores["held_out_risk"] = pd.Series(assessed.means("percentile"), rows)
    run.scores["held_out_group"] = pd.Series(assessed.groups(run.settings.risk_groups), rows)
    if run.genes is not None:
        run.genes["frequency"] = run.genes["gene"].map(assessed.frequencies()).fillna(0.0)
    if shuffles is not None:
        observed = statistics(parts, assessed.cohort)
        run.p_values = {name: p_value(value, shuffles[name]) for name, value in observed.items()}
    run.notes += [note for part in parts for note in part.predictions[OURS].notes]
