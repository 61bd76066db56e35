"""How images are divided into parts and varied, and how their explanations are tested."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from auditkit.inputs.schema import Names, Number, Section, Text

_Extent = Annotated[Number | Text, Field(union_mode="left_to_right")]


class ImageSettings(Section):
    superpixels: int = Field(30, ge=2, le=1000, description="About how many parts an image has.")
    fill: Literal["images", "mean"] = Field(
        "images", description="What replaces the parts outside an anchor."
    )
    lime_samples: int = Field(1000, ge=10, description="Model calls for each LIME explanation.")
    rows: int = Field(100, ge=1, description="How many images' saliency maps are scored.")
    boxes: Names | None = Field(
        None, min_length=4, max_length=4, description="Columns: left, top, right and bottom."
    )
    drawn_on: list[_Extent] | None = Field(
        None,
        min_length=2,
        max_length=2,
        description="The width and height in which boxes are given: columns or numbers.",
    )
    masks: Text | None = Field(None, description="The column of masks, or of paths to them.")
    tolerance: Number | None = Field(
        None, ge=0, description="Pixels by which a peak may miss. Default: 15 in 224."
    )
    layer: Text | None = Field(None, description="The submodule whose output Grad-CAM weighs.")
    attack_rows: int = Field(30, ge=1, description="How many images are attacked.")
    attack_steps: int = Field(50, ge=1, description="Gradient steps in each attack.")
    attack_budget: int = Field(8, ge=1, le=255, description="The most a value moves, of 255.")
    softplus: Number = Field(3.0, gt=0, description="The β of the smoothing defence.")
    epochs: int = Field(20, ge=1, description="Passes over the images in each ROAR training.")

    @model_validator(mode="after")
    def _one_kind_of_region(self) -> Self:
        if self.boxes and self.masks:
            raise ValueError("give 'boxes' or 'masks', not both")
        if self.drawn_on and not self.boxes:
            raise ValueError("'drawn_on' describes 'boxes', and none are named")
        return self
