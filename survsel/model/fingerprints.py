"""How a signature knows its training patients again.

`Profiles` keeps each patient's outcome, values of up to 20 genes and a short hash of the ID. All of that can be read or
guessed, so it is stored apart from the signature, which is meant to be published.
"""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from survsel.cohort.chance import FALSE_ALARM, evenly, resolution
from survsel.cohort.names import is_accession
from survsel.cohort.outcome import Outcome
from survsel.cox.scaling import standardise
from survsel.model.profiles import Patients, are_namesakes_alike, recognise

# Labels such as 7, P12 or sample_003 recur in unrelated studies.
_SERIAL = re.compile(r"\D*\d{1,4}")
_TCGA_PATIENT = re.compile(r"TCGA[A-Z\d]{6}")
# Enough to tell patients apart after half are lost, in about 120 bytes a patient.
_GENES = 20


@dataclass(frozen=True)
class Profiles:
    """One cohort: ``packed`` is base 64 of little-endian float32 rows of these genes, then status and time.

    ``ids`` holds the mark of each row's ID, where that was kept.
    """

    genes: list[str]
    packed: str
    ids: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.unpacked()

    def unpacked(self) -> Patients:
        rows = np.frombuffer(base64.b64decode(self.packed), "<f4").reshape(-1, len(self.genes) + 2).astype(float)
        return Patients(rows[:, :-2], rows[:, -2] == 1, rows[:, -1])


@dataclass(frozen=True)
class Fingerprints:
    """``is_incomplete`` says that some training patients cannot be checked for, as their file is not at hand.

    Only signatures of versions 1 and 2 have the other three. ``values`` are hashes of the signature's genes, with the
    outcome if ``with_outcome``, and serve where ``cohorts`` are lacking. ``profiles_sha256`` names their profiles.
    """

    ids: list[str] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    with_outcome: bool = False
    cohorts: list[Profiles] = field(default_factory=list)
    profiles_sha256: str = ""
    is_incomplete: bool = False

    @classmethod
    def take(
        cls,
        ids: pd.Index,
        genes: pd.DataFrame,
        outcome: Outcome | None,
        first: Sequence[str] = (),
    ) -> "Fingerprints":
        """``genes`` may be all the cohort's genes. The signature's, named in ``first``, are kept before the others."""
        others = _numbers(genes, evenly(genes.columns.to_numpy(), 3 * _GENES))
        variable = others.columns[np.argsort(-np.nan_to_num(standardise(others.to_numpy())[1].scale), kind="stable")]
        kept = _numbers(genes, list(dict.fromkeys([*first[: 2 * _GENES], *variable]))).dropna(axis=1, how="all")
        patients = _patients(kept.iloc[:, :_GENES], outcome)
        rows = np.column_stack(patients).clip(-1e30, 1e30).astype("<f4")
        order = np.lexsort(rows.T)
        packed = base64.b64encode(rows[order].tobytes()).decode()
        profiles = Profiles([str(gene) for gene in kept.columns[:_GENES]], packed, _id_marks(ids[order]))
        return cls(sorted(set(profiles.ids) - {""}), cohorts=[profiles])

    @property
    def lacks_profiles(self) -> bool:
        """Whether a signature of version 2 was stored with profiles, and has since been parted from them."""
        return bool(self.profiles_sha256) and not self.cohorts

    def joined(self, other: "Fingerprints") -> "Fingerprints":
        """The patients of two cohorts that were just taken."""
        return Fingerprints(sorted({*self.ids, *other.ids}), cohorts=[*self.cohorts, *other.cohorts])

    def match(
        self,
        ids: pd.Index,
        genes: pd.DataFrame,
        outcome: Outcome | None,
        formula: pd.DataFrame | None = None,
        death_times: np.ndarray | None = None,
    ) -> np.ndarray:
        """Which of these patients were in training.

        Versions 1 and 2 may lack profiles. Only then are the other two used: the signature's gene table as ``formula``,
        and its baselines' times, which in those versions are ``death_times``, if these patients have the same endpoint.
        """
        marks = pd.Index(_id_marks(ids))
        same_id = marks.isin(self.ids)
        shared, unchecked = same_id & np.array([is_accession(str(name)) for name in ids]), same_id
        for cohort in self.cohorts:
            if shared.all():
                break
            training, values = cohort.unpacked(), _numbers(genes, cohort.genes)
            common = values.notna().any().to_numpy()
            new = _patients(values.loc[:, common], outcome)
            training = training._replace(values=training.values[:, common])
            shared |= recognise(training, new)
            # IDs recur between studies, so they count only if the patients under them are alike.
            if (named := same_id & marks.isin(cohort.ids)).any():
                rows = [cohort.ids.index(mark) for mark in marks[named]]
                shared |= named & are_namesakes_alike(training, rows, new, np.flatnonzero(named))
                unchecked = unchecked & ~named
        # An adapted signature may have profiles of its new cohort alone, so the hashes count wherever they say more.
        profiled = sum(len(cohort.unpacked().time) for cohort in self.cohorts)
        if len(self.values) > profiled and formula is not None:
            new = _patients(_numbers(genes, formula["gene"]), outcome)
            shared |= self._match_hashes(new, formula["center"].to_numpy(), formula["scale"].to_numpy())
            if death_times is not None and len(ids) <= len(self.values):
                shared |= _has_same_deaths(new.time[new.event], np.unique(death_times))
        if outcome is None or death_times is None:
            return shared | (unchecked & (shared[unchecked].any() or not self.cohorts or outcome is not None))
        deaths = outcome.time[unchecked & outcome.event]
        is_known = np.isclose(deaths[:, None], death_times, rtol=1e-4).any(axis=1)
        return shared | (unchecked & (shared[unchecked].any() or 2 * is_known.sum() >= len(deaths)))

    def _match_hashes(self, new: Patients, centers: np.ndarray, scales: np.ndarray) -> np.ndarray:
        standard, scaling = standardise(new.values)
        shared = np.zeros(len(standard), bool)
        # Standardising the whole training cohort again undoes any rescaling.
        for values in (new.values, standard * scales + centers):
            hashed = np.column_stack((values, new.event, new.time)) if self.with_outcome else values
            shared |= pd.Index(_value_marks(hashed)).isin(self.values)
        # Another cohort's means would differ by 1/sqrt(n) standard deviations. Standardised cohorts all agree.
        telling = (scaling.scale > 0) & (np.abs(centers) > scales / 10)
        gaps = np.abs([scaling.center - centers, scaling.scale - scales])[:, telling] / scales[telling]
        chance = np.minimum(gaps.max(initial=0) * np.sqrt(len(standard)), 1) ** gaps.size
        return shared | (len(standard) == len(self.values) and chance < FALSE_ALARM**2)


def _numbers(frame: pd.DataFrame, columns: Sequence[str] | np.ndarray) -> pd.DataFrame:
    """These columns, with NaN for any that is absent and for whatever is not a finite number."""
    chosen = frame.reindex(columns=columns)
    if not all(map(pd.api.types.is_numeric_dtype, chosen.dtypes)):
        chosen = chosen.apply(pd.to_numeric, errors="coerce")
    values = chosen.to_numpy(float, na_value=np.nan)
    return pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=chosen.columns)


def _patients(genes: pd.DataFrame, outcome: Outcome | None) -> Patients:
    outcome = outcome or Outcome(np.zeros(len(genes), bool), np.full(len(genes), np.nan))
    return Patients(genes.to_numpy(float), outcome.event, outcome.time)


def _has_same_deaths(times: np.ndarray, training: np.ndarray) -> bool:
    """Whether the deaths fall at the training times, in any unit, although their rounding leaves many others free."""
    times = np.unique(times)
    if len(times) != len(training) or len(times) < 10:
        return False
    step = resolution(training)
    is_sparse = np.median(np.diff(training)) > 1.5 * step
    return bool(is_sparse and np.allclose(times * training[-1] / times[-1], training, rtol=1e-3, atol=step / 2))


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=6).hexdigest()


def _id_marks(ids: pd.Index) -> list[str]:
    """Punctuation, case and a leading X, which R changes, are ignored; a TCGA barcode stands for its patient."""
    marks = []
    for name in ids:
        bare = re.sub(r"^X(?=\d)|[\W_]", "", str(name).upper())
        barcode = _TCGA_PATIENT.match(bare)
        is_serial = not barcode and _SERIAL.fullmatch(bare)
        marks.append("" if is_serial else _digest((barcode[0] if barcode else bare).encode()))
    return marks


def _value_marks(values: np.ndarray) -> list[str]:
    # The edges of the bins avoid round numbers, where saving with fewer digits would put many values.
    bins = np.floor(np.nan_to_num(np.asarray(values, float), nan=-1e9) * 100 + 0.4567891) + 0.0
    return [_digest(row.tobytes()) for row in bins.astype("<f8", order="C")]
