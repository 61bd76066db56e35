"""How a group column is declared."""

from pydantic import Field, field_validator

from auditkit.inputs.schema import Number, Section, Text, Value


class GroupSettings(Section):
    reference: Value | None = None
    bands: list[Number] | None = Field(None, min_length=1)
    indicators: dict[Text, Text] | None = Field(
        None, min_length=1, description="Each group's name and its 0/1 column."
    )

    @field_validator("bands")
    @classmethod
    def _increasing(cls, bands: list[float] | None) -> list[float] | None:
        if bands and sorted(set(bands)) != bands:
            raise ValueError("must increase")
        return bands
