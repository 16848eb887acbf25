"""The broad groups that the classifier labels a clip with, several at once."""

from hullsong.taxonomy.sounds import HYDROPHONE_FAULT, VESSEL, names_true_of

FAULT = "fault"
# Each group holds these sounds, and all that are narrower.
GROUPS = {
    VESSEL: {VESSEL},
    "mammal": {"marine mammal"},
    "fish or shrimp": {"fish", "snapping shrimp"},
    "weather": {"weather"},
    "impulsive": {"impulsive sound"},
    "sonar": {"sonar"},
    FAULT: {HYDROPHONE_FAULT},
}


def groups_with(name: str) -> set[str]:
    """Return the groups that hold a sound. A group's own name is in that group."""
    true = names_true_of(name)
    return {group for group, sounds in GROUPS.items() if group == name or sounds & true}
