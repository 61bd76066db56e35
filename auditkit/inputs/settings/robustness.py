"""Which changes of the input the robustness checks may try."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from auditkit.inputs.schema import Names, Number, Section, Text, Value, as_list


class Change(Section):
    """How an applicant can change one feature."""

    max_change: Number | None = Field(None, gt=0, description="In the feature's own units.")
    direction: Literal["up", "down"] | None = Field(None, description="Default: either.")
    min: Number | None = Field(None, description="Default: the least value in the data.")
    max: Number | None = Field(None, description="Default: the greatest value in the data.")
    values: Annotated[list[Value] | None, BeforeValidator(as_list)] = Field(
        None, min_length=1, description="The categories that can be switched to."
    )

    @property
    def moves_along_a_line(self) -> bool:
        return any(x is not None for x in (self.max_change, self.direction, self.min, self.max))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.values and self.moves_along_a_line:
            raise ValueError("'values' lists every change, so it takes no other key beside it")
        if self.min is not None and self.max is not None and self.min >= self.max:
            raise ValueError("'min' must be below 'max'")
        return self


class RobustnessSettings(Section):
    budget: Number = Field(0.1, gt=0, description="Largest change, in standard deviations.")
    immutable: Names = Field([], description="Features that are never changed.")
    features: dict[Text, Change | None] = Field({}, description="How single features can change.")
    higher_is_better: Names = Field([], description="Features of which more must never hurt.")
    lower_is_better: Names = Field([], description="Features of which less must never hurt.")
    noise: Number = Field(0.05, gt=0, description="Random error, in standard deviations.")
    decoy: Text | None = Field(None, description="The feature to lift into the top reasons.")
    rows: int = Field(500, ge=1, description="How many rows are searched.")
    effort: Number = Field(1, gt=0, le=1e6, description="Multiplies the work spent on flips.")
    time_limit: Number = Field(120, gt=0, description="Seconds after which proofs stop.")
