"""The files that the manual's pages name, such as expression.tsv, made up with a known answer."""

import numpy as np
import pandas as pd

GENES = ["TP53", "CHI3L1", "DLL3", "HLA-A", "MYC", "EGFR", *(f"GENE{number}" for number in range(7, 61))]


def simulated(name, seed, patients=150):
    """Expression (genes, patients) and a clinical table. Age, stage and the first three genes affect survival."""
    rng = np.random.default_rng(seed)
    ids = pd.Index([f"{name}-{number:05}" for number in range(patients)], name="patient")
    expression = pd.DataFrame(rng.normal(8, 1, (len(GENES), patients)), pd.Index(GENES, name="gene"), ids).round(3)
    clinical = pd.DataFrame({"age": rng.integers(40, 85, patients), "ipi": rng.integers(0, 6, patients)}, ids)
    for column, levels in {"sex": ["F", "M"], "stage": ["I", "II", "III"], "site": ["north", "south", "west"]}.items():
        clinical[column] = rng.choice(levels, patients)
    risk = [0.7, 0.7, -0.7] @ (expression[:3] - 8) + 0.03 * (clinical["age"] - 60) + 0.6 * (clinical["stage"] == "III")
    death, last_seen = rng.exponential(50 * np.exp(-risk)), rng.uniform(12, 120, patients)
    outcome = {"os_months": np.minimum(death, last_seen).round(1), "os_event": (death <= last_seen).astype(int)}
    return expression, clinical.assign(**outcome)


def write_assays(folder):
    """Counts at uneven depths, in which six genes affect survival, and a plate with the Ct values of those six."""
    rng, effects = np.random.default_rng(7), np.array([0.6, 0.6, -0.6, -0.6, 0.6, -0.6])
    logs = simulated("sample", 7, patients=301)[0]
    death, last_seen = rng.exponential(50 * np.exp(-effects @ (logs[:6] - 8))), rng.uniform(12, 120, 301)
    outcome = {"os_months": np.minimum(death, last_seen).round(1), "os_event": (death <= last_seen).astype(int)}
    pd.DataFrame(outcome, logs.columns)[:300].to_csv(folder / "counts_clinical.csv")
    counts = pd.DataFrame(rng.poisson(2 ** (logs + rng.uniform(0, 3, 301))), logs.index, logs.columns)
    counts.iloc[:, :300].to_csv(folder / "counts.tsv", sep="\t")
    ct = (33 - logs[:6].T + rng.normal(0, 1.5, 6) + rng.normal(0, 1, (301, 1)) + rng.normal(0, 0.1, (301, 6))).round(2)
    ct[:5].to_csv(folder / "plate.csv")
    ct[300:].to_csv(folder / "patient_ct.csv")


def write_files(folder):
    write_assays(folder)
    cohorts = {
        "first": ("expression.tsv", "clinical.csv", "train"),
        "second": ("train.tsv", "train.csv", "train"),
        "third": ("new.tsv", "new.csv", "train"),
        "fourth": ("new_expression.tsv", "new_clinical.csv", "test"),
    }
    for seed, (name, files) in enumerate(cohorts.items()):
        expression, clinical = simulated(name, seed)
        expression.to_csv(folder / files[0], sep="\t")
        clinical.to_csv(folder / files[1])
    rows = ["name,expression,clinical,role", *(",".join([name, *cells]) for name, cells in cohorts.items())]
    (folder / "cohorts.csv").write_text("\n".join(rows))
    simulated("single", 9, patients=1)[0].to_csv(folder / "new_patient.csv")
    expression.T.assign(subtype=np.where(expression.loc["MYC"] > 8, "A", "B")).to_csv(folder / "table.csv")
    (folder / "formula.csv").write_text("gene,coefficient\nCHI3L1,0.4\nDLL3,-0.3\n")
    (folder / "candidates.txt").write_text("\n".join(GENES[1:30]))
    (folder / "symbols.tsv").write_text("probe\tsymbol\nGENE7\tPTEN\nGENE8\tIDH1\n")
    return folder
