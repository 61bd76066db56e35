"""Texts with some words marked, in the form in which the record holds them."""

import unicodedata
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import Any

from auditkit.domains.text.words import split


def marked(runs: Sequence[tuple[str, float]]) -> dict[str, Any]:
    """Each run is a piece of the text, and a weight from -1 to 1 with which to mark it."""
    merged: list[dict[str, Any]] = []
    for text, weight in runs:
        if merged and not weight and not merged[-1]["weight"]:
            merged[-1]["text"] += text
        elif text:
            merged.append({"text": text, "weight": weight})
    kinds = [unicodedata.bidirectional(letter) for text, _ in runs for letter in text]
    right_to_left = kinds.count("R") + kinds.count("AL") > kinds.count("L")
    return {"direction": "rtl" if right_to_left else "ltr", "runs": merged}


def differences(first: str, second: str, length: int) -> list[dict[str, Any]]:
    """Both texts, each with the words marked that the other lacks, and cut at about `length`."""
    one, other = _pieces(first[: 2 * length]), _pieces(second[: 2 * length])
    steps = SequenceMatcher(None, one, other, autojunk=False).get_opcodes()
    both = (
        [("".join(one[a:b]), float(step != "equal")) for step, a, b, _, _ in steps],
        [("".join(other[a:b]), float(step != "equal")) for step, _, _, a, b in steps],
    )
    return [marked(_cut(runs, length)) for runs in both]


def _cut(runs: list[tuple[str, float]], length: int) -> list[tuple[str, float]]:
    for at, (text, weight) in enumerate(runs):
        if len(text) > length:
            return [*runs[:at], (text[:length], weight), ("…", 0)]
        length -= len(text)
    return runs


def _pieces(text: str) -> list[str]:
    parts = split(text)
    return [parts.gaps[0], *chain(*zip(parts.words, parts.gaps[1:], strict=True))]
