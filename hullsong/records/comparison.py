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
    """One class of ship, or all of them. `paired` keeps the vessels measured in both periods.

    The class is one of JOMOPANS-ECHO's, "cargo" for bulkers and container ships, or "all". The
    counts, the level and `too_few` are of usable passages. So is the speed if `paired`, and
    otherwise it is of every passage.
    """

    ship_class: str
    paired: bool
    vessels: int
    other_vessels: int
    passages: int
    other_passages: int
    speed_kn: Difference | None
    source_level_db: Difference | None
    too_few: bool
    # Of the usable passages. It is nearer zero than `speed_kn` if slow ships were too quiet to use.
    usable_speed_kn: Difference | None = None
