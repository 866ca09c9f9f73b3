"""Short prognostic gene lists from metaheuristic search on a penalised Cox likelihood."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `survsel --help` does not wait for numba and scikit-learn.
_HOMES = {
    "CoxObjective": "objectives.cox",
    "CoxSelector": "methods.cox_selector",
    "InputError": "errors",
    "KNNObjective": "objectives.knn",
    "KNNSelector": "methods.knn_selector",
    "OPTIMIZERS": "optimizers",
    "Signature": "model.signature",
    "apply": "evaluation.external",
    "describe": "methods.result",
    "fit_baseline": "evaluation.baselines",
    "compare": "studies.comparison",
    "reproduce": "studies.protocols",
    "search": "searching.driver",
    "validate": "evaluation.cross_validation",
    "write_report": "reporting.report",
    "plot_auc": "reporting.evidence_plots",
    "plot_calibration": "reporting.evidence_plots",
    "plot_comparison": "reporting.evidence_plots",
    "plot_kaplan_meier": "reporting.evidence_plots",
    "plot_size_curve": "reporting.evidence_plots",
    "plot_coefficients": "reporting.gene_plots",
    "plot_frequencies": "reporting.gene_plots",
    "plot_heat_map": "reporting.gene_plots",
    "plot_risks": "reporting.gene_plots",
    "plot_search": "reporting.gene_plots",
    "plot_boxes": "reporting.study_plots",
    "plot_convergence": "reporting.study_plots",
    "plot_critical_difference": "reporting.study_plots",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'survsel' has no attribute {name!r}")
    return getattr(import_module(f"survsel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
