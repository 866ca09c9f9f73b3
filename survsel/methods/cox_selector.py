"""survsel's own method as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd

from survsel.cohort.frames import as_outcome
from survsel.cohort.levels import stratum_labels
from survsel.methods.base import NamedSelector
from survsel.methods.cox_method import CoxMethod
from survsel.methods.prior import Prior
from survsel.methods.training import Training
from survsel.metrics.concordance import harrell_c
from survsel.model.survival import survival_at


class CoxSelector(CoxMethod, NamedSelector):
    """Chooses a short gene list by penalised Cox likelihood.

    ``CoxSelector(n_genes=None, penalizer=0.1, pool_size=None)`` is the papers' plain wrapper.

    Parameters
    ----------
    optimizer : str, Optimizer or generator function
        A name in ``OPTIMIZERS``, or your own.
    n_genes : "auto", int or None
        "auto" gives at most 20, and a number exactly that many, forced genes included. None sets no limit: the loss
        then charges for each gene, and the list is neither refined nor calibrated.
    penalizer : "auto" or float
        "auto" chooses the list that predicts most like a model of all the genes. A number is lifelines'
        ``penalizer`` on the observed events, and the coefficients are then lifelines' too, times ``slope_``.
    refine : bool
        Improve each of the optimizer's proposals by adding and swapping genes. False runs the optimizer alone.
    random_state : int, Generator or None
        The seed. The same seed gives the same result.
    pool_size : "auto", int or None
        How many genes screening hands to the search. None searches all of them.
    population : int
        How many lists the optimizer keeps at a time.
    iterations : int
        The most times that the optimizer renews its lists. With ``refine``, it ends sooner once it stalls.
    calibrate : bool
        Rescale the gene score to agree with what the all-gene model expects in new patients.
    covariates : str or list of str
        Clinical columns, such as age, that stay in the model without penalty.
    strata : str or list of str
        Columns, such as the hospital, each of whose values gets its own baseline hazard.
    cohort : str, optional
        The column that names each patient's cohort. Each is scaled within itself and gets its own baseline.
    include : list of str
        Genes that are forced into the list, and stay there without penalty.
    candidates : list of str
        The only genes that the search may choose from. None of them has to be chosen.
    filter_p : float, optional
        Keep only genes whose own Cox test has a smaller p-value. `validate` repeats the filter inside each fold.
    as_genes : list of str
        Columns to treat as genes although they look clinical or derived from the outcome.
    replicates : {"mean", "first", "refuse", "separate"}, optional
        What to do with rows that are plainly one patient. By default replicates are averaged, and unlike samples are
        refused. "separate" declares them to be different patients.
    log_transform : bool
        Put plainly unlogged values on a log scale, as the readers do. A Dataset's values are used as they were read.
    panel : int or "shortest", optional
        Deliver the best list of this size, or the shortest that is about as good as the longest.
    engine : {"fast", "lifelines"}
        What scores each proposed subset and fits the coefficients. Local steps always use the compiled solver.
    ties : {"efron", "breslow"}
        The rule for events at the same time. Breslow's needs the fast engine.
    prior : Series, DataFrame, path, "tcga" or "tcga:TYPE", or a list of these, optional
        Signed z-scores by gene from other patients, positive being worse. The training patients decide how far each
        table is trusted. One that is found to have seen them is left out or refused.
    self_normalising : bool
        Make the weights on log values sum to zero, so that a lab needs to measure only the listed genes.

    Attributes
    ----------
    genes_ : list of str
        Forced genes first, then by the size of the coefficient.
    signature_ : Signature
        The frozen formula, which scores new patients.
    panels_ : dict
        For each size of list, the standardised coefficients of the chosen genes.
    shortest_panel_ : int or None
        The size of the shortest list that is about as good as the longest.
    slope_ : float
        The calibration factor, which the coefficients include.
    tuning_ : dict
        What the method settled from the data, and under ``"constants"`` what it did not.
    search_ : SearchResult
        The best list that the search found, with its history and its cost.
    steps_ : DataFrame
        Apparent penalised log-likelihood after each step.
    notes_ : list of str
        What a reader of the result should know.

    Examples
    --------
    >>> from data_loaders import load
    >>> data = load("nsbcd")
    >>> selector = CoxSelector(n_genes=5).fit(data.X, data.y)
    >>> len(selector.genes_)
    5
    """

    def learn(self, training: Training, X: Any, prior: Prior | None = None) -> Self:
        super().learn(training, X, prior)
        self.support_ = self._learn_columns(X).columns.isin(self.genes_)
        return self

    @property
    def coef_(self) -> np.ndarray:
        """The log hazard ratio per unit of each column of X, which is 0 for a gene that was not chosen.

        A categorical covariate has several, which are in ``signature_.covariate_table()``; here it has NaN.
        """
        signature = self.signature_
        weights = dict(zip(signature.genes, signature.coefficients / signature.scales, strict=True))
        weights |= {term.covariate: np.nan if term.level else term.coefficient for term in signature.terms}
        return np.array([weights.get(name, 0.0) for name in self._columns])

    def predict(self, X: Any) -> np.ndarray:
        """Log relative hazards (n,), higher being riskier. Columns are found by name."""
        frame = self._table(X)
        return self.signature_.predict(frame)

    def predict_survival_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Each patient's survival curve, as in scikit-survival.

        Parameters
        ----------
        X : DataFrame, array or AnnData (n, columns)
            One row for each patient. Genes, covariates and strata are found by name.
        return_array : bool
            Give the curves' heights at ``unique_times_``, and not functions of time.

        Returns
        -------
        ndarray
            n step functions, or an array of shape (n, times).
        """
        return self._curves(X, return_array, is_hazard=False)

    def predict_cumulative_hazard_function(self, X: Any, return_array: bool = False) -> np.ndarray:
        """Each patient's cumulative hazard of the event, in the forms of `predict_survival_function`."""
        return self._curves(X, return_array, is_hazard=True)

    def _curves(self, X: Any, return_array: bool, is_hazard: bool) -> np.ndarray:
        from sksurv.functions import StepFunction

        frame, signature = self._table(X), self.signature_
        risk = signature.predict(frame, new_levels="average")
        other = None if is_hazard else signature.competing_risk(frame, new_levels="average")
        # A step function keeps its first height before its first time, where everyone is still event-free.
        times = self.unique_times_ if return_array else np.union1d(0.0, self.unique_times_)
        heights = survival_at(signature.baselines_of(frame), risk, times, other)
        heights = -np.log(np.maximum(heights, 1e-300)) if is_hazard else heights
        return heights if return_array else np.array([StepFunction(times, curve) for curve in heights], object)

    def score(self, X: Any, y: Any = None) -> float:
        """Harrell's C, within strata and cohorts. A covariate level that training lacked counts as missing."""
        frame, outcome = self._table(X), as_outcome(y, X)
        apart = [*self.signature_.strata, *frame.columns.intersection([self.cohort])]
        risk = self.signature_.predict(frame, new_levels="average")
        return harrell_c(risk, outcome, stratum_labels(frame, apart))

    def _table(self, X: Any) -> pd.DataFrame:
        return self._named(X, self.roles().clinical)
