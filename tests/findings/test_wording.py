"""Sentences follow from figures, whatever the figures are."""

import re

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

from survsel.cohort.origin import Origin
from survsel.evaluation.assessment import Estimate, figure_table
from survsel.findings.accuracy import Accuracy
from survsel.findings.calibration import Calibration
from survsel.reporting.finding import Settings
from survsel.reporting.wording import p_value, side, span

MANY = settings(max_examples=200)


def intervals(null, reach):
    """Also ones that end a hair from the null."""
    end = st.one_of(st.floats(-reach, reach), st.sampled_from([-4.6e-4, -1e-5, 0.0, 1e-5, 4.6e-4]))
    return (
        st.tuples(end, end)
        .filter(lambda ends: abs(ends[0] - ends[1]) > 1e-6)
        .map(lambda ends: Estimate(null + np.mean(ends), *np.sort(ends) + null, "external"))
    )


@MANY
@given(st.sampled_from([(0, "+.3f"), (0.5, ".3f"), (0.5, ".2f"), (1, ".2f")]), intervals(0, 0.4))
def test_rounding_never_changes_what_an_interval_says(kind, figure):
    null, form = kind
    figure = figure._replace(lower=figure.lower + null, upper=figure.upper + null)
    lower, upper = map(float, span(figure.lower, figure.upper, form).split(" to "))
    assert (lower > null) - (upper < null) == side(figure, null)
    assert (lower < null) == (round(figure.lower, 9) < null)


def test_a_bound_or_p_value_at_the_edge_shows_its_side():
    assert span(-0.00046, 0.0213, "+.3f") == "-0.0005 to +0.021"
    assert [p_value(p) for p in (0.04996, 0.0503, 0.05, 0.013)] == ["0.04996", "0.0503", "0.05", "0.013"]


@MANY
@given(intervals(0.5, 0.3), intervals(0, 0.15))
def test_the_verdict_and_the_comparison_say_what_the_intervals_say(ours, gap):
    rows = [{"method": "survsel"} | ours._asdict(), {"method": "ipi", "estimate": ours.estimate - gap.estimate}]
    figures, gaps = (
        figure_table([row | {"metric": "harrell_c"} for row in table])
        for table in (rows, [{"method": "ipi"} | gap._asdict()])
    )
    asked = Settings("external", baselines=["ipi"])
    found = Accuracy(Origin(), asked, figures, gaps, figures, measured={}, subject="list", unsteady=[])
    verdict, (headline, comparison) = found.verdict([], []), found.sentences()
    lower, upper = map(float, re.search(r"interval (\S+) to ([\d.]+)", headline).groups())
    assert ("predicts better than chance" in verdict.text) == (lower > 0.5) == (verdict.tone == "found")
    assert ("runs backwards" in verdict.text) == (upper < 0.5)
    is_backward = rows[1]["estimate"] < 0.5
    assert ("better than ipi" in comparison) == (side(gap) > 0 and not is_backward)
    assert ("worse than ipi" in comparison) == (side(gap) < 0)
    assert bool(found.warnings()) == (side(gap) > 0 and is_backward)


@MANY
@given(st.lists(intervals(1, 0.7), min_size=1, max_size=4), intervals(1, 0.9))
def test_probabilities_are_called_right_only_if_every_horizon_and_the_slope_agree(ratios, slope):
    rows = pd.DataFrame(ratios).rename(columns={"estimate": "ratio"}).assign(observed=40, expected=40.0)
    rows["time"], none = 1.0 + rows.index, pd.DataFrame()
    [sentence] = Calibration(Origin(), Settings("external"), none, rows, none, none, slope, False).sentences()
    is_off = any(side(figure, 1) for figure in [*ratios, slope])
    assert ("carry over" in sentence) == is_off
    assert ("about right" in sentence) == (not is_off and rows["ratio"].between(0.8, 1.25).all())
