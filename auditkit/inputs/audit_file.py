"""The schema of an audit file."""

from typing import Literal, Self

from pydantic import Field, model_validator

from auditkit.inputs.schema import Names, Number, RelativePath, Section, Text, Value
from auditkit.inputs.settings import Settings
from auditkit.inputs.settings.groups import GroupSettings


class DataSection(Section):
    path: RelativePath
    label: Text | None = None
    id: Text | None = None
    weight: Text | None = None
    features: Names | None = Field(None, min_length=1)


class ModelSection(Section):
    score: Text | None = None
    decision: Text | None = None
    path: RelativePath | None = None
    python: Text | None = None
    threshold: Number | None = None
    classes: list[Value] | None = Field(None, min_length=2)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(x is not None for x in (self.score, self.decision, self.path, self.python)) != 1:
            raise ValueError("give exactly one of 'score', 'decision', 'path' and 'python'")
        if self.score and self.threshold is None:
            raise ValueError("'score' needs a 'threshold': class 1 is score >= threshold")
        if self.decision and self.threshold is not None:
            raise ValueError("recorded decisions take no 'threshold'")
        return self


class AuditFile(Settings):
    format: Literal[1] = 1
    title: Text | None = None
    description: Text | None = None
    data: DataSection
    model: ModelSection
    favourable: Value
    groups: dict[Text, GroupSettings | None] = Field(default_factory=dict)
    policy: Text = "baseline"
    seed: int = 0
