"""How texts are divided into parts and varied."""

from typing import Literal

from pydantic import Field

from auditkit.inputs.schema import Names, Section, Text


class TextSettings(Section):
    replacement: Literal["mask", "corpus", "language_model"] = Field(
        "mask", description="What stands in for the words outside an anchor."
    )
    mask: Text = Field("UNK", description="The token that 'mask' puts in a word's place.")
    language_model: Text = Field(
        "distilbert/distilbert-base-uncased",
        description="The masked language model for 'language_model': a hub name or a folder.",
    )
    phrases: Names = Field([], description="Runs of words or characters that count as one word.")
    lime_samples: int = Field(500, ge=20, description="LIME's model calls for each text.")
