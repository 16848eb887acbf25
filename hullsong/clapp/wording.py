"""The prompt templates that wrap a phrase before the text tower sees it."""

TEMPLATES = ("{}", "the sound of {}", "an underwater recording of {}")
TRAINING_TEMPLATES = (*TEMPLATES, "{} heard underwater", "hydrophone audio of {}", "faint {}")


def wordings(phrase: str) -> list[str]:
    """Put the phrase in each template, in lower case: the tower tells "Rain" from "rain"."""
    return [template.format(" ".join(phrase.lower().split())) for template in TEMPLATES]


# No data set teaches these sounds. Tuning anchors their text vectors, so they stay searchable.
EVERYDAY_SOUNDS = (
    "alarm, anchor chain, applause, bell, birds, breathing, bubbles, buzzing, car horn, "
    "clanking metal, creaking, dripping, drill, footsteps, gravel, growling, helicopter, horn, "
    "ice cracking, jet plane, knocking, mains hum, music, radio static, rattling, ringing, "
    "scraping, silence, siren, speech, splashing, squeaking, tapping, thunder, ticking, "
    "whirring, white noise, beeping, hissing, a tone"
).split(", ")
