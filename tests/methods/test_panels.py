"""The likelihood that lists are judged by, the lists of every size, and their substitutes."""

from itertools import combinations

import numpy as np
import pytest
from lifelines import CoxPHFitter

from survsel import CoxSelector, InputError, describe
from survsel.methods.projection import Projection


def test_the_likelihood_is_coxs_averaged_over_who_the_reference_expects_to_die(make_cohort, make_training):
    training = make_training(*make_cohort(40, 10))
    judge, sets = Projection(training, None, "fast"), training.sets
    loss = judge.loss(np.arange(3))
    fit = loss.fit(np.ones(3, bool))
    scores, target = fit.genes @ loss.genes, np.exp((judge.reference.fitted + judge.reference.left_out) / 2)
    by_hand = -(loss.ridge * fit.genes**2).sum() / 2
    for death in sets.time[sets.event]:
        at_risk = sets.time >= death
        log_chances = scores[at_risk] - np.log(np.exp(scores[at_risk]).sum())
        by_hand += np.average(log_chances, weights=target[at_risk])
    assert fit.log_likelihood == pytest.approx(by_hand, abs=1e-8)


def test_lifelines_confirms_the_default_likelihood(make_clinical_cohort, make_training):
    training = make_training(*make_clinical_cohort(), covariates=["age", "stage"], strata=["site"])
    mask = np.arange(27) < 6
    ours, theirs = (Projection(training, None, name).loss(np.arange(27)).fit(mask) for name in ("fast", "lifelines"))
    assert ours.log_likelihood == pytest.approx(theirs.log_likelihood, abs=1e-6)
    assert ours.genes == pytest.approx(theirs.genes, abs=1e-5)


def test_short_panels_are_the_best_of_all_subsets(make_pathway_cohort, make_training):
    X, y = make_pathway_cohort(150, 2)
    X = X.iloc[:, 50:64]
    selector, loss = CoxSelector().fit(X, y), Projection(make_training(X, y), None, "fast").loss(np.arange(14))
    assert list(selector.panels_) == list(range(1, 15))
    for size in (1, 2, 3, 4):
        masks = np.array([np.isin(np.arange(14), genes) for genes in combinations(range(14), size)])
        assert set(selector.panels_[size].index) == set(X.columns[masks[loss(masks).argmin()]])


def test_any_panel_can_be_the_signature(make_pathway_cohort):
    X, y = make_pathway_cohort(150, 0)
    whole = CoxSelector(include="g100").fit(X, y)
    assert 2 < whole.shortest_panel_ < len(whole.genes_)
    for panel, size in [(4, 4), ("shortest", whole.shortest_panel_)]:
        short = CoxSelector(include="g100", panel=panel).fit(X, y)
        assert short.genes_ == ["g100", *whole.panels_[size].index]
        assert short.predict(X) == pytest.approx(describe(whole, X, y).panel(size).predict(X))
        assert short.steps_["n_genes"].iloc[-1] == size - 1


def test_the_shortest_panel_is_about_as_good_in_new_patients(make_pathway_cohort):
    training, new = make_pathway_cohort(300, 0), make_pathway_cohort(2000, 1)
    longest, shortest, single = (CoxSelector(panel=panel).fit(*training).score(*new) for panel in (20, "shortest", 1))
    assert single + 0.05 < longest - 0.02 < shortest


@pytest.mark.parametrize(
    "setting",
    [{"panel": 21}, {"panel": 0}, {"panel": "short"}, {"panel": 3, "refine": False}, {"panel": 3, "n_genes": None}],
)
def test_a_panel_that_cannot_be_had_is_refused(make_cohort, setting):
    with pytest.raises(InputError, match="panel"):
        CoxSelector(**setting).fit(*make_cohort())


def test_substitutes_cost_what_lifelines_says(make_cohort):
    X, y = make_cohort(200, 60)
    X["twin"] = -X["g1"] + 0.6 * np.random.default_rng(1).normal(size=200)
    selector = CoxSelector(n_genes=3, penalizer=0.1).fit(X, y)
    table = describe(selector, X, y).tables["substitutes"]
    assert set(table["gene"]) == {"g0", "g1", "g2"}
    assert not table["substitute"].isin(selector.genes_).any()

    def likelihood(genes):
        frame = X[genes].assign(t=y["time"], e=y["event"])
        return CoxPHFitter(penalizer=0.1).fit(frame, "t", "e").log_likelihood_

    best = table[table["gene"] == "g1"].iloc[0]
    assert best["substitute"] == "twin"
    assert best["correlation"] == pytest.approx(X["g1"].corr(X["twin"]), abs=1e-5)
    lost = likelihood(["g0", "g1", "g2"]) - likelihood(["g0", "twin", "g2"])
    assert best["likelihood_loss"] == pytest.approx(lost, abs=1e-4)
