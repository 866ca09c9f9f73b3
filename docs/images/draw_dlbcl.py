"""Draw dlbcl.png, the README's picture, from a default run."""

from pathlib import Path

from matplotlib.figure import Figure

import survsel
from data_loaders import load

data = load("dlbcl")
result = survsel.validate(survsel.CoxSelector(), data.X, data.y)
figure = Figure(figsize=(8.4, 3.1), layout="constrained")
left, right = figure.subplots(1, 2, gridspec_kw={"wspace": 0.06})
survsel.plot_kaplan_meier(result, left).set_xlabel("Years")
survsel.plot_comparison(result, right)
figure.savefig(Path(__file__).with_name("dlbcl.png"), dpi=110)
