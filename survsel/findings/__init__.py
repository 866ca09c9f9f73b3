"""One module for each thing that a run can show."""

from survsel.findings.accuracy import Accuracy
from survsel.findings.added_value import AddedValue
from survsel.findings.batches import Batches
from survsel.findings.calibration import Calibration
from survsel.findings.candidates import Candidates
from survsel.findings.cohorts import Cohorts
from survsel.findings.formula import Formula
from survsel.findings.genes import Genes
from survsel.findings.hazards import Hazards
from survsel.findings.nomogram import Nomogram
from survsel.findings.panels import Panels
from survsel.findings.pathways import Pathways
from survsel.findings.patients import Patients
from survsel.findings.permutation import Permutation
from survsel.findings.prior import PriorKnowledge
from survsel.findings.risk_groups import RiskGroups
from survsel.findings.risks import Risks
from survsel.findings.scoring import Scoring
from survsel.findings.search import Search
from survsel.findings.stability import Stability
from survsel.findings.subgroups import Subgroups
from survsel.findings.treatment import Treatment
from survsel.reporting.finding import Finding

# In the order of their sentences, sections and rows.
FINDINGS: list[type[Finding]] = [
    Scoring,
    Accuracy,
    RiskGroups,
    Cohorts,
    AddedValue,
    Subgroups,
    Treatment,
    Hazards,
    Calibration,
    Batches,
    Candidates,
    Patients,
    Formula,
    Nomogram,
    Risks,
    Stability,
    Search,
    PriorKnowledge,
    Genes,
    Pathways,
    Panels,
    Permutation,
]
