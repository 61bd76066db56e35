"""A tagger's tag for one word: is "Washington" a person or a place?"""

from transformers import pipeline

WORD = "Washington"
tagger = pipeline("ner", "dslim/bert-base-NER", aggregation_strategy="simple", device="cpu")


def tag(texts):
    """Explanations remove words, so there must be an answer for a text without the word."""
    found = tagger(texts, batch_size=32)
    return [next((e["entity_group"] for e in own if WORD in e["word"]), "none") for own in found]
