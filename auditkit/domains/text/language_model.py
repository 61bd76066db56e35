"""Plausible words from a masked language model."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from auditkit.domains.text.words import Split, split
from auditkit.errors import SettingError

_KEY = ("text", "language_model")
_CANDIDATES = 100
# A longer text is filled in a stretch at a time.
_WINDOW = 126
_WINDOWS_A_BATCH = 16


class _Loaded(NamedTuple):
    tokenizer: Any
    network: Any
    # The entries of the vocabulary that are whole words, and their spellings.
    ids: list[int]
    words: list[str]


@dataclass(frozen=True)
class LanguageModel:
    """Fills all of a text's blanks in one pass, each by a draw from its likeliest words.

    Only the name travels to workers, which load the model for themselves.
    """

    name: str

    def __call__(
        self, text: Split, places: list[list[int]], rng: np.random.Generator
    ) -> list[list[str]]:
        loaded = _load(self.name)
        windows = [window for at in places if at for window in _windows(loaded.tokenizer, text, at)]
        drawn: list[str] = []
        for start in range(0, len(windows), _WINDOWS_A_BATCH):
            drawn += _fill(loaded, windows[start : start + _WINDOWS_A_BATCH], rng)
        words = iter(drawn)
        return [[next(words) for _ in at] for at in places]


def _windows(tokenizer: Any, text: Split, places: list[int]) -> list[list[int]]:
    stretches, blank = [text.gaps[0]], set(places)
    for place, (word, gap) in enumerate(zip(text.words, text.gaps[1:], strict=True)):
        if place in blank:
            stretches.append(gap)
        else:
            stretches[-1] += word + gap
    encoded = tokenizer([s.rstrip() for s in stretches], add_special_tokens=False, verbose=False)
    mask, ids = tokenizer.mask_token_id, list[int]()
    for stretch in encoded["input_ids"]:
        # A text may itself spell out the mask token.
        ids += [*(token for token in stretch if token != mask), mask]
    ids.pop()
    windows = [ids[start : start + _WINDOW] for start in range(0, len(ids), _WINDOW)]
    return [[tokenizer.cls_token_id, *w, tokenizer.sep_token_id] for w in windows if mask in w]


def _fill(loaded: _Loaded, windows: list[list[int]], rng: np.random.Generator) -> list[str]:
    import torch

    tokenizer, longest = loaded.tokenizer, max(map(len, windows))
    ids = torch.tensor([w + [tokenizer.pad_token_id] * (longest - len(w)) for w in windows])
    attended = torch.arange(longest) < torch.tensor([len(w) for w in windows])[:, None]
    with torch.no_grad():
        logits = loaded.network(input_ids=ids, attention_mask=attended.long()).logits
    blanks = logits[ids == tokenizer.mask_token_id][:, loaded.ids]
    scores, candidates = (t.numpy() for t in blanks.topk(min(_CANDIDATES, len(loaded.ids))))
    # The largest of the logits plus Gumbel noise is a draw from their softmax.
    chosen = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    return [loaded.words[row[choice]] for row, choice in zip(candidates, chosen, strict=True)]


@lru_cache(maxsize=1)
def _load(name: str) -> _Loaded:
    try:
        from transformers import AutoModelForMaskedLM, AutoTokenizer
    except ImportError as problem:
        message = "a language model needs transformers: install auditkit's 'language' extra."
        raise SettingError(message, ("text", "replacement")) from problem
    try:
        tokenizer = AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        network, loading = AutoModelForMaskedLM.from_pretrained(
            name, trust_remote_code=False, use_safetensors=True, output_loading_info=True
        )
    except (OSError, ValueError, ImportError) as problem:
        cause = str(problem).strip().partition("\n")[0]
        raise SettingError(f"cannot load '{name}': {cause}", _KEY) from problem
    special = (tokenizer.mask_token_id, tokenizer.cls_token_id, tokenizer.sep_token_id)
    # A classifier loads too, with a head of random weights that would suggest nonsense.
    if None in special or loading["missing_keys"]:
        raise SettingError(f"'{name}' is not a masked language model.", _KEY)
    words = _whole_words(tokenizer)
    return _Loaded(tokenizer, network.eval(), list(words), list(words.values()))


def _whole_words(tokenizer: Any) -> dict[int, str]:
    """Vocabularies mark either the pieces that begin a word, or those that continue one (##)."""
    pieces = {number: piece for piece, number in sorted(tokenizer.get_vocab().items())}
    marks_starts = sum(piece.startswith(("Ġ", "▁")) for piece in pieces.values()) > len(pieces) / 10
    special, words = set(tokenizer.all_special_ids), {}
    for number, piece in pieces.items():
        if number not in special and (piece.startswith(("Ġ", "▁")) or not marks_starts):
            word = tokenizer.convert_tokens_to_string([piece]).strip()
            if split(word).words == (word,) and word[0].isalnum():
                words[number] = word
    return words
