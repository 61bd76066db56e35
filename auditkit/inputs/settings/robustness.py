"""Which changes of the input the robustness checks may try."""

from pydantic import Field

from auditkit.inputs.schema import Names, Number, Section


class RobustnessSettings(Section):
    budget: Number = Field(0.1, gt=0, description="Largest change, in standard deviations.")
    immutable: Names = Field([], description="Features that are never changed.")
    rows: int = Field(1000, ge=1, description="How many rows are tried.")
