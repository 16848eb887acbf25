"""How a phrase is put to the text tower."""

_TEMPLATES = ("{}", "the sound of {}", "an underwater recording of {}")


def wordings(phrase: str) -> list[str]:
    """Lower case, because the tower would treat "Rain" and "rain" as different words."""
    return [template.format(" ".join(phrase.lower().split())) for template in _TEMPLATES]
