"""How the ships of one period differ from those of another."""

from pydantic import BaseModel


class Difference(BaseModel):
    """The report's period minus the other, with a 95% interval unless there are too few."""

    value: float
    low: float | None
    high: float | None

    @property
    def is_clear(self) -> bool:
        """Whether its interval leaves out zero."""
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


class ClassChange(BaseModel):
    """One class of ship, or all of them. `paired` keeps the vessels measured in both periods."""

    ship_class: str
    paired: bool
    vessels: int
    other_vessels: int
    passages: int
    other_passages: int
    speed_kn: Difference | None
    source_level_db: Difference | None
    too_few: bool
