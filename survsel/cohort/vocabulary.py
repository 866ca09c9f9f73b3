"""What a column's name says about it: an ID, a gene annotation, an outcome or another clinical fact."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from string import digits
from typing import NamedTuple

from survsel.cohort.hgnc import human_genes
from survsel.cohort.origin import ENDPOINTS


def _any_of(*words: str) -> str:
    return f"(?:{'|'.join(' '.join(words).split())})"


def _word_in(*words: str) -> re.Pattern[str]:
    return re.compile(f"(?:^|_){_any_of(*words)}(?:_|$)")


_CAMEL_CASE = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_ADDITIONS = re.compile(r"[:.]ch[12]$| \(\d+\)$|^(cases|demographic|diagnoses)\.|\.(demographic|diagnoses)$")


@lru_cache(1024)
def plain(name: str) -> str:
    """Lower-case words joined by underscores, without what GEO, GDC and repeated headers add to a name."""
    if name.isalnum() and name.isupper():
        return name.lower()
    name = _ADDITIONS.sub("", _CAMEL_CASE.sub("_", name).lower())
    return re.sub(r"[\W_]+", "_", name).strip("_").replace("follow_up", "followup")


_ID = "(_?(id|ids|identifier|barcode|name|no|number))?"
SAMPLE_ID = re.compile(rf"(sample|array|specimen|aliquot|bcr_sample)s?{_ID}|id|barcode|geo_accession|gsm")
PATIENT_ID = re.compile(
    rf"(x_)?(patient|case|subject|participant|donor|bcr_patient){_ID}|(case_)?submitter_id|pid"
    r"|\w+_(patient|subject|participant|donor)_(id|identifier|barcode)"
)
GENE_SYMBOL = re.compile(r"(hugo_|hgnc_|gene_?)?symbols?|(external_)?gene_?names?|feature_name")
ENTREZ_ID = re.compile(r"entrez(_?gene)?(_?id)?")
GENE_ID = re.compile(rf"(gene|probe|probe_?set|feature|transcript|ensembl(_gene)?)s?{_ID}|id_ref|hybridization_ref")
GENE_POSITION = re.compile(r"(gene_)?(length|chr(om(osome)?)?|start|end|strand)")
ROW_NAMES = re.compile(r"|x|unnamed_0|index|row_?names?|index_level_0")
CAUSE_OF_DEATH = re.compile(r"(cause|reason)\w*_(death|mortality)|(death|mortality)_?(cause|reason)|^cod$")
# The start of a patient's time at risk, as opposed to that of a treatment.
ENTRY_TIME = re.compile(
    r"((time|days|months|years|age|study|delayed|left|to|of|at)_)*(t_?start|start|entry|enter|trunc\w*)"
    r"(_?(time|days?|months?|years?|age))*"
)
NO_NAME = ("", "NA", "NaN", "--", "---", "#N/A")
# Affymetrix, ERCC, NanoString and Agilent controls, and the decoys and contaminants of proteomics.
_CONTROL = (
    r"^(AFFX[-._]|ERCC[-._]\d{5}|(POS|NEG)_[A-H]\b|(?i:neg(ative)?_?(control|probe))|DarkCorner|GE_BrightCorner"
    r"|\([-+]\)(E1A|3xSLv1)|(rev|contam)_(sp|tr)\||DECOY_)|(^|;)(REV|CON)__"
)
# Spreadsheet totals, and the counters that HTSeq and STAR append.
SUMMARY_ROW = re.compile(r"(?i:(grand )?totals?:?|sum|mean|average)|__[a-z_]+(aQual)?|N_(unmapped|multim|noF|ambig)\w*")
_LABEL = re.compile(
    "|".join(kind.pattern for kind in (SAMPLE_ID, PATIENT_ID, GENE_SYMBOL, ENTREZ_ID, GENE_ID))
    + "|name|description|unnamed_0|"
)

_ABBREVIATIONS = "os dss css dfs dfi pfs pfi rfs efs mfs dmfs drfs"
_RELAPSE = "relapse relapsed recurrence recurred progression progressed"
_DEATH = "death dead died deceased vital alive living survived"
_TIME = "time times days months years weeks day month mo yrs futime survtime duration followup fu t"
_STATUS = r"status stat fustat event events ind indicator outcome e cens(?:or\w*)?"
_OTHER = "overall survival surv free disease specific distant metastasis last contact to of in at or x patient observed"
_OUTCOME_WORD = re.compile(_any_of(_ABBREVIATIONS, _RELAPSE, _DEATH, _TIME, _STATUS, _OTHER))
_TIME_WORD, _STATUS_WORD = _word_in(_TIME), _word_in(_STATUS)
_AFTER_THE_START = _any_of(
    _RELAPSE, _DEATH, r"cens(or\w*)? survival surv followup event competing outcome last_contact"
)
_ENDPOINT = _word_in(
    f"{_any_of(_ABBREVIATIONS)}(time|status|event|days|months|years)?", rf"{_AFTER_THE_START}(\d+[a-z]*)?"
)
_CLINICAL_WORDS = _any_of(
    "age sex gender stage grade race ethnicity bmi weight height batch plate site cent(er|re) cohort smok(ing|er)",
    "treatment therapy chemo(therapy)? arm ecog karnofsky ipi size nodes? subtype histology purity status group",
    "date year years days months time t?start t?stop entry response class label id score tumou?r",
)
_CLINICAL = _word_in(_CLINICAL_WORDS)
_TELLING = _any_of(
    _ABBREVIATIONS,
    _RELAPSE,
    _DEATH,
    _CLINICAL_WORDS,
    "time day month weeks yrs fu duration stat event ind outcome",
    "cens competing overall surv free specific metastasis last follow any cancer",
)
_CODED = re.compile(r"^[A-Z][A-Za-z]{0,3}\d|\d{3}")


def is_label(name: str) -> bool:
    """Whether a column so named holds IDs or annotations, which stay text even if they are all digits."""
    return _LABEL.fullmatch(plain(name)) is not None


def could_be_word(name: str) -> bool:
    """A quick test that clears most probe and gene IDs, such as ``Os.12345.1.S1_at``, of being clinical names."""
    return not _CODED.search(name)


def _is_hyphenated_gene(name: str) -> bool:
    """As Bmi-1 and OS-9 are."""
    parts = re.fullmatch(r"([A-Za-z]+)[-.](\d+)", name)
    return bool(parts and (is_endpoint(name) or is_clinical(name)) and "".join(parts.groups()).upper() in human_genes())


def worded(names: Sequence[str]) -> list[int]:
    """The positions of the names that may be clinical. It clears most genes at once, before the slower tests."""
    import pyarrow as pa
    import pyarrow.compute as pc

    found = pc.match_substring_regex(
        pa.array(names, pa.string()), rf"(?i:(^|[^a-z]){_TELLING})|[a-z]{{2}}[A-Z]|^[te]\b"
    )
    stems = {place: names[place].rstrip(digits) for place in pc.indices_nonzero(found).to_pylist()}
    # If most names are one numbered series, such as site_1, site_2, ..., those are the genes.
    series = {stem for stem, count in Counter(stems.values()).items() if count > max(4, len(names) / 2)}
    places = [place for place, stem in stems.items() if stem not in series and could_be_word(names[place])]
    return [place for place in places if not _is_hyphenated_gene(names[place])]


def controls(names: Sequence[str]) -> list[int]:
    """The positions of the control probes, decoys, totals and counters."""
    import pyarrow as pa
    import pyarrow.compute as pc

    found = pc.match_substring_regex(pa.array(names, pa.string()), f"{_CONTROL}|^({SUMMARY_ROW.pattern})$")
    return pc.indices_nonzero(found).to_pylist()


def symbol_headings(headings: Iterable[str]) -> list[str]:
    """Those that head gene symbols, the surest first: Bioconductor's GENENAME is a description."""
    found = [heading for heading in headings if GENE_SYMBOL.fullmatch(plain(heading))]
    return sorted(found, key=lambda heading: "symbol" not in heading.lower())


def is_endpoint(name: str) -> bool:
    """Whether the name tells of something learnt during follow-up."""
    return outcome_name(name) is not None or _ENDPOINT.search(plain(name)) is not None


def is_clinical(name: str) -> bool:
    return _CLINICAL.search(plain(name)) is not None


class OutcomeName(NamedTuple):
    """``role`` is time, status, or empty if only the values can tell.

    ``endpoints`` are the keys of `ENDPOINTS` that the name could belong to, the likeliest first; none if any would fit.
    """

    role: str
    endpoints: tuple[str, ...]


_SPELT_OUT = {
    "overall|any_cause": "os",
    "disease_free_interval": "dfi",
    "disease_free": "dfs",
    "(disease|cancer)_specific|(death|dead|died)_(of|from)_(disease|cancer)|css": "dss",
    "progression_free_interval": "pfi",
    "progression_free": "pfs",
    "(relapse|recurrence)_free": "rfs",
    "event_free": "efs",
    "metastasis_free|dmfs|drfs": "mfs",
}
_OF_RELAPSE = ("rfs", "dfs", "dfi", "pfs", "pfi", "efs", "mfs")
_IMPLIED_BY = {
    _word_in("progression progressed"): ("pfi", *_OF_RELAPSE),
    _word_in("metastasis"): ("mfs", *_OF_RELAPSE),
    _word_in(_RELAPSE): _OF_RELAPSE,
    _word_in(_DEATH): ("os", "dss"),
}
_UNITS = {"days": "days? d", "weeks": "weeks? wks?", "months": "months? mos? mths?", "years": "years? yrs?"}
_RUN_TOGETHER = re.compile(rf"^({_any_of(_ABBREVIATIONS, 'survival vital')})(?=time|status|event|days|months|years)")
_STATE = _any_of(_DEATH, _RELAPSE, "event censored yes no")
# As in "Censor (alive=0; dead=1)" and "status (1 = dead, 0 = alive)", once made plain.
_LEGEND = re.compile(rf"(_{_STATE}_\d){{2,}}$|(_\d_{_STATE})+$")
_NO_OUTCOME = ("day", "month", "mo", "fu", "metastasis", "distant_metastasis")


def _abbreviated(name: str) -> str:
    text = _RUN_TOGETHER.sub(r"\1_", _LEGEND.sub("", plain(name)))
    if "_" in text or text in ("css", "dmfs", "drfs", "overall"):
        for phrase, abbreviation in _SPELT_OUT.items():
            text = re.sub(rf"(?<![a-z])({phrase})(?![a-z])", abbreviation, text)
    return text


def outcome_hint(name: str) -> OutcomeName:
    """What the outcome words in a name point to, whatever other words it has."""
    text = _abbreviated(name)
    words = text.split("_")
    # "Overall disease-free survival" is not overall survival, so that counts only alone.
    endpoints = tuple(key for key in ENDPOINTS if key in words and key != "os") or (("os",) if "os" in words else ())
    if not endpoints:
        endpoints = next((implied for word, implied in _IMPLIED_BY.items() if word.search(text)), ())
    if _TIME_WORD.search(text) and "status" not in words:
        return OutcomeName("time", endpoints)
    return OutcomeName("status" if _STATUS_WORD.search(text) else "", endpoints)


def outcome_name(name: str) -> OutcomeName | None:
    """What a name made only of outcome words stands for; None for any other, such as ``er_status``."""
    text = _abbreviated(name)
    if not all(map(_OUTCOME_WORD.fullmatch, text.split("_"))):
        return None
    if len(text) == 1 or text in _NO_OUTCOME or "year_of" in text or text.startswith("disease_status"):
        return None
    meaning = outcome_hint(name)
    return meaning if meaning.role or meaning.endpoints or "surv" in text else None


def endpoint_of(*column_names: str) -> str | None:
    """The key of `ENDPOINTS` that these time and status columns name, if they name one and agree."""
    named = [endpoints for name in column_names if (endpoints := outcome_hint(name).endpoints)]
    if not named:
        return None
    # The status says what the event is, and it comes last.
    return next((key for key in named[-1] if all(key in other for other in named)), None)


def unit_of(column_name: str) -> str | None:
    """The key of `DAYS_IN` that a time column names. A unit after a number, as in ``os_5_years``, is a horizon."""
    text = re.sub(r"\d+_[a-z]+", "", _abbreviated(column_name))
    units = [unit for unit, spellings in _UNITS.items() if _word_in(spellings).search(text)]
    return units[0] if len(units) == 1 else None


def legend_of(name: str) -> dict[str, str]:
    """The word for each code, if the name spells them out."""
    found = _LEGEND.search(plain(name))
    parts = found[0].split("_")[1:] if found else []
    return dict(zip(filter(str.isdigit, parts), filter(str.isalpha, parts), strict=True))


def hides_direction(name: str) -> bool:
    """Whether 1 in a status column so named could as well mean that nothing happened."""
    text = _RUN_TOGETHER.sub(r"\1_", plain(name))
    if _word_in(r"cens(or\w*)? alive living surviv(ed|ors?|ing)").search(text) or re.match("no[nt]?_", text):
        return True
    names_the_event = re.search(r"(events?|death|dead|died)(?!_free)|surv(ival)?_(stat|ind)", text)
    return not names_the_event and _word_in("survival surv free").search(text) is not None
