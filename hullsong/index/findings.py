"""What sound shows and AIS does not."""

from hullsong.ais.captions import CAPTION_FIELDS
from hullsong.index.conditions import Conditions
from hullsong.index.disagreements import find_disagreements
from hullsong.index.emptiness import classifier_hints
from hullsong.index.results import Findings
from hullsong.index.search import Request, search
from hullsong.index.store import Store


def list_findings(store: Store) -> Findings:
    where = Conditions(without_ais=True)
    unseen = search(store, Request("", None, True, CAPTION_FIELDS, where=where))
    with store.database.reading() as session:
        disagreements = find_disagreements(session)
    warnings = list(classifier_hints(store.current_classifier(), Conditions(disagrees=True)))
    return Findings(without_ais=unseen.hits, disagreements=disagreements, warnings=warnings)
