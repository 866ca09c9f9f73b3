"""scikit-learn's own checks of an estimator."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from survsel import CoxSelector, KNNSelector
from survsel.cohort.outcome import Outcome

EXCEPTIONS = {
    "check_dtype_object": "A column that holds no numbers is refused by name, with a ValueError and not a TypeError.",
    "check_estimators_empty_data_messages": "An empty X is refused, in words of rows and columns.",
}
OWN_EXCEPTIONS = {
    "KNNSelector": {"check_supervised_y_2d": "A y with columns is refused, since it may be a survival outcome."},
    "CoxOnLabels": {
        "check_fit2d_1sample": "One patient is refused for having too few events, and the message says so."
    },
}


class CoxOnLabels(CoxSelector):
    """The checks know no survival outcomes, so their labels are turned into times."""

    @staticmethod
    def _outcome(y):
        if y is None:
            return None
        codes = np.unique(np.asarray(y), return_inverse=True)[1]
        return Outcome(np.ones(len(codes)), 1 + codes + np.random.default_rng(0).exponential(3, len(codes))).as_array()

    def fit(self, X, y):
        return super().fit(X, self._outcome(y))

    def score(self, X, y):
        return super().score(X, self._outcome(y))


@parametrize_with_checks(
    [KNNSelector(iterations=3), CoxOnLabels(iterations=2)],
    expected_failed_checks=lambda estimator: EXCEPTIONS | OWN_EXCEPTIONS[type(estimator).__name__],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_selectors_pass_scikit_learns_checks(estimator, check):
    check(estimator)
