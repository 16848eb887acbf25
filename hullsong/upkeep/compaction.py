"""Delete what models that are no longer in use left in an archive."""

from hullsong.db import embedding_store, prediction_store, state_store
from hullsong.index.store import Store
from hullsong.progress import OnProgress, Progress
from hullsong.records.results import CompactReport


def compact_archive(store: Store, on_progress: OnProgress) -> CompactReport:
    """The models' own files are kept, so choosing one again only takes the time to run it."""
    database = store.database
    with store.turn(on_progress, alone=True):
        trunks = _trunks_in_use(store)
        on_progress(Progress("Deleting what is unused"))
        with database.writing() as session:
            report = CompactReport(
                vectors=embedding_store.delete_unused_models(session),
                predictions=prediction_store.delete_unused_classifiers(session),
                trunk_states=state_store.delete_states_except(session, trunks),
            )
        on_progress(Progress("Shrinking the database"))
        database.shrink()
        store.refresh_vectors(on_progress)
    return report


def _trunks_in_use(store: Store) -> list[str]:
    """Their stored outputs are what lets the next tuned model take over without the audio."""
    with store.database.reading() as session:
        model = embedding_store.active_model(session)
        row = prediction_store.active_classifier(session)
    trunks = [store.encoder_for(model).trunk_identity] if model else []
    if row and (classifier := store.classifier_of(row)) and classifier.card.trunk:
        trunks.append(classifier.card.trunk.identity)
    return trunks
