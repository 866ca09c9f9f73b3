"""The estimator that turns a cohort into a short gene list."""

from dataclasses import replace
from typing import Any, cast

import numpy as np
import pandas as pd

from survsel import __version__
from survsel.cohort.frames import as_numbers
from survsel.cohort.outcome import as_outcome
from survsel.errors import InputError, require_count
from survsel.methods.base import NamedSelector
from survsel.methods.inner_folds import rehearse
from survsel.methods.plan import LONGEST_LIST, Plan
from survsel.methods.training import Training
from survsel.methods.tuning import Tuning, tune
from survsel.metrics.concordance import harrell_c
from survsel.model.clinical import Names, stratum_labels
from survsel.model.fingerprints import Fingerprints
from survsel.model.signature import Signature
from survsel.objectives.cox import CoxObjective
from survsel.objectives.cox_loss import CoxLoss
from survsel.optimizers import Proposer, optimizer_name, resolve_optimizer
from survsel.searching.driver import search
from survsel.searching.refinement import fill, swap
from survsel.workers import RandomState, one_thread

UNLIMITED_WEIGHT = 0.9
LARGEST_POOL = 5000
SMALLEST_SPREAD = 0.05  # of the gene score, in log hazard


class CoxSelector(NamedSelector):
    """Chooses a short gene list by penalised Cox likelihood: tune, screen, search, refine, freeze.

    ``CoxSelector(n_genes=None, penalizer=0.1, pool_size=None)`` is the papers' plain wrapper.

    Parameters
    ----------
    optimizer : str, Optimizer or generator function
        A name in ``OPTIMIZERS``, or your own.
    n_genes : "auto", int or None
        "auto" gives at most 20, and a number exactly that many, forced genes included. None sets no limit: the loss
        then charges for each gene, and the list is neither refined nor calibrated.
    penalizer : "auto" or float
        lifelines' ``penalizer``. With a number, the coefficients are lifelines' too, times ``slope_``.
    refine : bool
        After the search, fill the list and swap genes while that helps.
    random_state : int, Generator or None
    pool_size : "auto", int or None
        How many genes screening hands to the search. None searches all of them.
    population, iterations : int
        The budget of the search.
    calibrate : bool
        Rescale the gene score by its slope on inner held-out patients.
    covariates, strata : str or list of str
        Columns of X that stay in the model without penalty, and columns whose values get their own baseline.
    include, candidates : list of str
        Genes that stay in the list without penalty, and the only genes that may be chosen beside them.
    engine : {"fast", "lifelines"}
        What scores each subset in the search and in refinement.
    ties : {"efron", "breslow"}

    Attributes
    ----------
    genes_ : list of str
        Forced genes first, then by the size of the coefficient.
    signature_ : Signature
    slope_ : float
        The calibration factor, which the coefficients include.
    tuning_ : dict
        The kind of signal, the evidence for it, and the size, penalty and pool used.
    search_ : SearchResult
    steps_ : DataFrame
        Apparent penalised log-likelihood after each step.
    notes_ : list of str
        What a reader of the result should know.
    """

    def __init__(
        self,
        optimizer: str | Proposer = "aoaga",
        n_genes: int | str | None = "auto",
        penalizer: float | str = "auto",
        refine: bool = True,
        random_state: RandomState = 0,
        *,
        pool_size: int | str | None = "auto",
        population: int = 25,
        iterations: int = 100,
        calibrate: bool = True,
        covariates: Names = None,
        strata: Names = None,
        include: Names = None,
        candidates: Names = None,
        engine: str = "fast",
        ties: str = "efron",
    ):
        self.optimizer = optimizer
        self.n_genes = n_genes
        self.penalizer = penalizer
        self.refine = refine
        self.random_state = random_state
        self.pool_size = pool_size
        self.population = population
        self.iterations = iterations
        self.calibrate = calibrate
        self.covariates = covariates
        self.strata = strata
        self.include = include
        self.candidates = candidates
        self.engine = engine
        self.ties = ties

    def fit(self, X: Any, y: Any) -> "CoxSelector":
        """Choose genes from X (patients, columns) for y, a structured array of (event, time)."""
        frame = self._learn_columns(X)
        with one_thread():
            training = self.training(frame, y)
            tuning = self.tune(training)
            plan = tuning.plan
            pool = plan.matrix.usable if self.pool_size is None else plan.pool
            weight = UNLIMITED_WEIGHT if self.n_genes is None else 1.0
            values = training.standardised(pool)[0]
            loss = CoxLoss(training.sets, values, plan.ridge[pool], training.fixed, self.engine, weight)
            mask = self._search(loss, plan.size)
            coefficients = loss.fit(mask).genes if self.n_genes is None else plan.coefficients(loss, pool, mask)
            self.slope_, notes = self._slope(tuning, coefficients, values[mask])
            order = np.argsort(-np.abs(coefficients), kind="stable")
            signature = training.freeze(pool[mask][order], self.slope_ * coefficients[order])
        self.tuning_: dict[str, Any] = {
            "signal": plan.signal if tuning.evidence else "not tuned",
            "log_bayes_factors": tuning.evidence,
            "n_genes": len(signature.genes),
            "median_penalizer": float(np.median(loss.ridge) / len(frame)),
            "pool_size": len(pool),
            "candidates": plan.matrix.n_usable,
        }
        self.notes_ = training.notes + notes
        self.signature_ = self._with_provenance(signature, training)
        self.genes_ = list(signature.genes)
        self.support_ = np.zeros(frame.shape[1], bool)
        self.support_[frame.columns.get_indexer(self.genes_)] = True
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Log relative hazards (n,), higher being riskier. Columns are found by name."""
        frame = self._named(X)
        return self.signature_.predict(frame)

    def score(self, X: Any, y: Any) -> float:
        """Harrell's C, within strata. A covariate level that training lacked, as in a fold, counts as missing."""
        frame = self._named(X)
        event, time = as_outcome(y, frame.index)
        risk = self.signature_.predict(frame, new_levels="average")
        return harrell_c(risk, event, time, stratum_labels(frame, self.signature_.strata))

    def training(self, frame: pd.DataFrame, y: Any) -> Training:
        """These patients, with the columns in the roles that this selector gives them."""
        # These two refuse bad settings before any work is done.
        CoxObjective(0.0 if self.penalizer == "auto" else cast(float, self.penalizer), self.engine, self.ties)
        resolve_optimizer(self.optimizer)
        return Training(frame, y, self.covariates, self.strata, self.include, self.candidates, self.ties)

    def tune(self, training: Training) -> Tuning:
        """Tune and screen."""
        forced, usable = len(training.forced), training.matrix.n_usable
        wanted = None if self.n_genes in ("auto", None) else require_count("n_genes", self.n_genes, 1)
        if (room := (wanted or LONGEST_LIST) - forced) < 1:
            raise InputError(f"{forced} forced genes leave nothing to choose. Set n_genes above {forced}.")
        pool_size = None if self.pool_size in ("auto", None) else require_count("pool_size", self.pool_size, 1)
        if max(pool_size or 0, wanted or 0) > LARGEST_POOL:
            raise InputError(f"n_genes and pool_size may be at most {LARGEST_POOL:,}; None sets no limit.")
        if not usable:
            raise InputError("No candidate gene varies between patients, beyond what covariates and strata explain.")
        penalizer = None if self.penalizer == "auto" else float(self.penalizer)
        if penalizer == 0 and (wanted or 0) >= training.event.sum():
            raise InputError(f"{training.event.sum()} events cannot support {wanted} genes without a penalty.")
        if self.n_genes is None and self.pool_size is None and penalizer is not None:
            return Tuning(Plan(training.matrix, usable, np.arange(0), penalizer), {})
        tuning = tune(training.matrix, min(room, LONGEST_LIST), wanted and room, penalizer, pool_size)
        if tuning.plan.size > (available := len(tuning.plan.pool)):
            raise InputError(
                f"n_genes={wanted} cannot be reached: there are only {available} distinct, varying genes to "
                "choose from. Ask for fewer, or widen the pool or the candidates."
            )
        return tuning

    def _search(self, loss: CoxLoss, size: int) -> np.ndarray:
        limit = None if self.n_genes is None else size
        self.search_ = search(
            loss, loss.n_features, self.optimizer, self.population, self.iterations, limit, self.random_state
        )
        mask = self.search_.mask
        steps = {"no genes": np.zeros_like(mask), "random start": self.search_.first_mask, "search": mask}
        if limit and (self.refine or self.n_genes != "auto"):
            steps["fill"] = mask = fill(loss, mask, limit)
        if limit and self.refine:
            steps["swap"] = mask = swap(loss, mask)
        masks = np.array(list(steps.values()))
        likelihoods = loss.log_likelihood(masks)
        gains = np.diff(likelihoods, prepend=likelihoods[0])
        self.steps_ = pd.DataFrame(
            {"step": list(steps), "n_genes": masks.sum(axis=1), "apparent_log_likelihood": likelihoods, "gain": gains}
        )
        return mask

    def _slope(self, tuning: Tuning, coefficients: np.ndarray, values: np.ndarray) -> tuple[float, list[str]]:
        if self.n_genes is None or not self.calibrate:
            return 1.0, ["The gene score was not calibrated: use it to rank patients, not for survival probabilities."]
        slope = (tuning.rehearsal or rehearse(tuning.plan, len(coefficients))).slope
        floor = SMALLEST_SPREAD / spread if (spread := float((coefficients @ values).std())) > 0 else 1.0
        if slope > floor:
            return slope, []
        return floor, ["The gene score did not predict in inner folds, so its coefficients were set to a small floor."]

    def _with_provenance(self, signature: Signature, training: Training) -> Signature:
        settings = self.get_params(deep=False) | {"optimizer": optimizer_name(self.optimizer)}
        if self.candidates is not None:
            settings["candidates"] = f"{len(training.candidates)} genes"
        provenance = {
            "survsel": __version__,
            "patients": len(training.event),
            "events": int(training.event.sum()),
            "settings": settings,
            "tuning": self.tuning_,
            "slope": self.slope_,
            "notes": self.notes_,
        }
        genes = pd.DataFrame(as_numbers(training.frame[signature.genes]), columns=signature.genes)
        marks = Fingerprints.take(training.frame.index, genes, training.event, training.time)
        return replace(signature, provenance=provenance, fingerprints=marks)
