import numpy as np
import pandas as pd
import pytest

from survsel.cohort.cohort import Roles
from survsel.cohort.intake import training_cohort
from survsel.cohort.outcome import Outcome
from survsel.methods.training import Training


@pytest.fixture(scope="session")
def make_pathway_cohort():
    """Simulate (X, y) in which the first 60 of 400 genes are noisy readings of one hidden risk."""

    def make(patients, seed):
        rng = np.random.default_rng(seed)
        hidden, values = rng.normal(size=patients), rng.normal(size=(patients, 400))
        values[:, :60] += 0.6 * hidden[:, None]
        outcome = Outcome(rng.random(patients) < 0.8, rng.exponential(np.exp(-hidden))).as_array()
        return pd.DataFrame(values).add_prefix("g"), outcome

    return make


@pytest.fixture(scope="session")
def make_training():
    return lambda X, y, **roles: Training(training_cohort(X, y, Roles(**roles)))
