"""One word of a translation: which German word stands for the English "the"?"""

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

NAME = "google-t5/t5-small"
tokenizer = AutoTokenizer.from_pretrained(NAME)
network = AutoModelForSeq2SeqLM.from_pretrained(NAME).eval()


def translate(texts):
    prompts = [f"translate English to German: {text}" for text in texts]
    with torch.no_grad():
        inputs = tokenizer(prompts, padding=True, return_tensors="pt")
        outputs = network.generate(**inputs, max_new_tokens=16, num_beams=1, do_sample=False)
    return tokenizer.batch_decode(outputs, skip_special_tokens=True)


def article(texts):
    """The first definite article in each translation."""
    articles = {"der", "die", "das", "den", "dem"}
    words = (translation.lower().split() for translation in translate(texts))
    return [next((word for word in own if word in articles), "none") for own in words]
