"""The base class of immutable values."""

from typing import Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """An immutable value that survives a trip through JSON."""

    model_config = ConfigDict(frozen=True, defer_build=True)  # a command uses few of the many kinds

    def but(self, **changes: object) -> Self:
        copy = self.model_copy(update=changes)
        for name in vars(copy).keys() - type(self).model_fields.keys():
            del vars(copy)[name]  # a cached property, which may no longer hold
        return copy
