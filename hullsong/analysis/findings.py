"""What sound shows and AIS does not."""

from hullsong.ais.captions import CAPTION_FIELDS
from hullsong.db.level_store import count_unmeasured
from hullsong.index.passages import list_disagreements
from hullsong.index.search.hints import classifier_hints
from hullsong.index.search.request import Request, search
from hullsong.index.store import Store
from hullsong.records.conditions import Conditions
from hullsong.records.results import Findings


def list_findings(store: Store, top: int | None) -> Findings:
    where = Conditions(without_ais=True)
    unseen = search(store, Request("", top, True, CAPTION_FIELDS, where=where))
    with store.database.reading() as session:
        disagreements = list_disagreements(session, top)
        unmeasured = count_unmeasured(session)
    warnings = list(classifier_hints(store.current_classifier(), Conditions(disagrees=True)))
    if unmeasured:
        warnings.append(
            "Recordings that an older version indexed lack the levels that show a hidden vessel "
            "among other ships: add them with `hullsong check --repair`."
        )
    return Findings(without_ais=unseen.hits, disagreements=disagreements, warnings=warnings)
