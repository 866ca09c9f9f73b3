"""Draws the README's picture: four glioma cohorts, each left out in turn."""

from pathlib import Path

from matplotlib.figure import Figure

import survsel
from data_loaders import read_cohorts

data = read_cohorts(["glioma_freije", "glioma_phillips", "glioma_nutt", "glioma_ducray"])
result = survsel.validate(survsel.CoxSelector(cohort="cohort"), data)
figure = Figure(figsize=(9.2, 4.2), layout="constrained")
left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
survsel.plot_forest(result, left)
survsel.plot_kaplan_meier(result, right).set_xlim(0, 72)
figure.savefig(Path(__file__).with_name("glioma.png"), dpi=150)
