"""A sentiment model from the Hugging Face hub, as a function of a list of texts."""

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
tokenizer = AutoTokenizer.from_pretrained(NAME)
network = AutoModelForSequenceClassification.from_pretrained(NAME).eval()


def predict(texts):
    with torch.no_grad():
        logits = network(
            **tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        ).logits
    return pd.DataFrame(logits.softmax(dim=1).numpy(), columns=["negative", "positive"])
