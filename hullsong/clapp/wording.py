"""How a phrase is put to the text tower."""

TEMPLATES = ("{}", "the sound of {}", "an underwater recording of {}")
TRAINING_TEMPLATES = (*TEMPLATES, "{} heard underwater", "hydrophone audio of {}", "faint {}")


def wordings(phrase: str) -> list[str]:
    """Lower case, because the tower would treat "Rain" and "rain" as different words."""
    return [template.format(" ".join(phrase.lower().split())) for template in TEMPLATES]


# Sounds that no data set teaches. Tuning holds their names still, to keep the vocabulary open.
EVERYDAY_SOUNDS = (
    "alarm, anchor chain, applause, bell, birds, breathing, bubbles, buzzing, car horn, "
    "clanking metal, creaking, dripping, drill, footsteps, gravel, growling, helicopter, horn, "
    "ice cracking, jet plane, knocking, mains hum, music, radio static, rattling, ringing, "
    "scraping, silence, siren, speech, splashing, squeaking, tapping, thunder, ticking, "
    "whirring, white noise, beeping, hissing, a tone"
).split(", ")
