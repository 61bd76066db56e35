"""The schema of a policy file."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from auditkit.inputs.schema import Day, Names, Number, Section, Text, as_list
from auditkit.record import Severity


class Rule(Section):
    title: Text | None = None
    basis: Text | None = None
    measure: Text
    for_each: Annotated[list[Text], BeforeValidator(as_list)] | None = Field(None, min_length=1)
    explainers: Names | None = Field(None, min_length=1)
    at_least: Number | None = None
    at_most: Number | None = None
    severity: Severity = "block"
    judge_on: Literal["interval", "estimate"] = "interval"

    @model_validator(mode="after")
    def _has_limit(self) -> Self:
        if self.at_least is None and self.at_most is None:
            raise ValueError("a rule needs a limit, 'at_least' or 'at_most'")
        if self.at_least is not None and self.at_most is not None and self.at_least > self.at_most:
            raise ValueError("'at_least' is above 'at_most', so nothing could pass")
        return self


class Waiver(Section):
    rule: Text
    reason: Text
    approved_by: Text
    expires: Day
    slice: dict[Text, Text] | None = Field(None, description="Waive these groups only.")


class PolicyFile(Section):
    format: Literal[1] = 1
    name: Text | None = None
    extends: Text | None = None
    confidence: Number | None = Field(None, ge=0.5, lt=1)
    rules: dict[Text, Rule] = Field(default_factory=dict)
    waivers: list[Waiver] = Field(default_factory=list)
