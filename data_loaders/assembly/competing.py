"""Who died of something else before the event, where the columns beside the status plainly say so."""

import pandas as pd

from data_loaders.assembly import status
from survsel.cohort import vocabulary

# Bare codes are not plain: 1 could be the living.
_NO_CAUSE = r"(still )?(alive|living|surviv|censor|lost|unk|not (app|av|rep|dead)).*|n.?a|no|none|yes|ned|awd|[\W\d]*"
_OTHER_CAUSE = r"other|non.?(?:cancer|disease|tumou?r)|unrelated|intercurrent"


def causes_of_death(others: pd.DataFrame) -> list[str]:
    return [name for name in others if vocabulary.CAUSE_OF_DEATH.search(vocabulary.plain(name))]


def recorded_deaths(others: pd.DataFrame, endpoint: str | None) -> tuple[pd.Series, list[str]]:
    """Who is dead, and the columns that say so. An overall status outweighs a cause of death.

    Beside an outcome with no name, an overall status may be that same outcome at another date, so it does not count.
    """
    statuses, causes = pd.DataFrame(index=others.index), pd.DataFrame(index=others.index)
    for name, dead in status.stated_deaths(others).items():
        has_other_causes = others[name].astype(str).str.contains(_OTHER_CAUSE, case=False).any()
        if has_other_causes or (endpoint and vocabulary.endpoint_of(name) != "dss"):
            statuses[name] = dead
    for name in causes_of_death(others):
        words = others[name].map(status.status_code)
        is_cause = ~words.str.fullmatch(f"{_NO_CAUSE}|true|false")
        # If everyone has a cause, one of those words stands for the living.
        causes[name] = words.str.contains(_OTHER_CAUSE) if is_cause.all() else is_cause
    dead = statuses.max(axis=1).fillna(causes.any(axis=1).astype(float)) == 1
    return dead, list(dict.fromkeys([*statuses, *causes]))
