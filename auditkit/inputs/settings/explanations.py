"""How the quality of explanations is measured."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    PrivateAttr,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from auditkit.inputs.schema import Names, Number, Section, Text


def _reference_or_function(value: Any) -> Any:
    if callable(value) or (isinstance(value, str) and ":" in value):
        return value
    raise ValueError("takes the form 'module:name'")


def _reference(value: Any) -> str:
    named = value if hasattr(value, "__qualname__") else type(value)
    return value if isinstance(value, str) else f"{named.__module__}:{named.__qualname__}"


Function = Annotated[
    str | Callable[..., Any],
    PlainValidator(_reference_or_function),
    PlainSerializer(_reference),
    WithJsonSchema({"type": "string"}),
]


class CustomExplainer(Section):
    python: Function = Field(description="A function of the model and a frame of rows.")
    weights: Literal["contributions", "slopes"] = "contributions"
    _folder: Path = PrivateAttr(Path())

    @model_validator(mode="after")
    def _remember_folder(self, info: ValidationInfo) -> "CustomExplainer":
        self._folder = (info.context or {}).get("folder", Path())
        return self

    @property
    def folder(self) -> Path:
        """Where the module is looked for."""
        return self._folder


def _as_section(value: Any) -> Any:
    return {"python": value} if isinstance(value, str) or callable(value) else value


class ExplanationSettings(Section):
    rows: int = Field(500, ge=1, description="How many rows are scored.")
    top: Number = Field(0.25, gt=0, lt=1, description="The share of features that is the top.")
    noise: Number = Field(0.1, gt=0, le=1, description="PGI's and PGU's noise, in ranges.")
    stability_rows: int = Field(100, ge=1, description="How many rows are scored for stability.")
    neighbours: int = Field(25, ge=1, description="Neighbours explained for each of those rows.")
    neighbour_noise: Number = Field(0.05, gt=0, le=1, description="Their noise, in ranges.")
    retraining_rows: int = Field(2000, ge=50, description="The most rows to retrain on.")
    target_r2: Number = Field(0.9, gt=0, lt=1, description="The local fit that OptiLIME seeks.")
    truth_prefix: Text | None = Field(
        None, description="Columns named by this prefix and a feature hold its true weights."
    )
    compare: Names | None = Field(
        None, description="Explainers ranked beside those that rules name. Default: all that apply."
    )
    custom: dict[
        Text,
        Annotated[
            CustomExplainer,
            BeforeValidator(_as_section, json_schema_input_type=CustomExplainer | str),
        ],
    ] = Field(default_factory=dict, description="Your own explainers; rules say 'custom.NAME'.")
