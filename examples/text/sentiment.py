"""A sentiment model from the Hugging Face hub, as a function of a list of texts."""

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
tokenizer = AutoTokenizer.from_pretrained(NAME)
network = AutoModelForSequenceClassification.from_pretrained(NAME).eval()


def predict(texts):
    """The first call holds every text, so the function makes its own batches."""
    batches = []
    for start in range(0, len(texts), 64):
        inputs = tokenizer(texts[start : start + 64], padding=True, truncation=True)
        with torch.no_grad():
            batches.append(network(**inputs.convert_to_tensors("pt")).logits.softmax(dim=1))
    return pd.DataFrame(torch.cat(batches).numpy(), columns=["negative", "positive"])
