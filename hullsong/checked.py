"""Records that users fill in."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from hullsong.errors import HullsongError


class Checked(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def checked(cls, **values: Any) -> Self:
        """Leaves out empty values, and explains a bad one in a sentence."""
        try:
            return cls(**{name: v for name, v in values.items() if v is not None and v != ""})
        except ValidationError as error:
            first = error.errors()[0]
            cause = first["msg"].removeprefix("Value error, ")
            # A rule across several fields names none of them.
            what = "These values will not do"
            if first["loc"]:
                what = f"{first['input']!r} will not do for {first['loc'][0]}"
            raise HullsongError(f"{what}: {cause[:1].lower()}{cause[1:]}.") from None
