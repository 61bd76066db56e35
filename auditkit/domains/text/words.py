"""Divides a text in any script into words, and puts it together again with some changed."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache

# Scripts that put no spaces between words, by how Unicode's names for their letters begin.
_UNSPACED = (
    "CJK ",
    "IDEOGRAPHIC ",
    "HIRAGANA ",
    "THAI ",
    "LAO ",
    "KHMER ",
    "MYANMAR ",
    "TAI ",
    "NEW TAI ",
    "YI ",
    "JAVANESE ",
    "BALINESE ",
)
# Over the letters of `_kind`: a word, a run of katakana, one unspaced letter, a flag, a symbol.
_WORD = re.compile(r"w[wmj]*(?:'w[wmj]*)*|k[kmj]*|u[mj]*|ff?|s(?:m|js?)*")


@cache
def _kind(character: str) -> str:
    category, name = unicodedata.category(character), unicodedata.name(character, "")
    if character in "'’":
        return "'"
    if character in "\u200c\u200d\u00ad":
        return "j"
    if category[0] == "M" or name.startswith(("EMOJI MODIFIER", "TAG ")):
        return "m"
    if category[0] in "LN" or character == "_":
        if "KATAKANA" in name:
            return "k"
        return "u" if name.startswith(_UNSPACED) and category != "Nd" else "w"
    if name.startswith("REGIONAL INDICATOR"):
        return "f"
    # Emoji newer than this Python's tables are unassigned (Cn).
    return "s" if category in ("So", "Sc", "Cn") or character in "!?！？؟" else " "


@dataclass(frozen=True)
class Split:
    """`gaps` has one more item than `words`: what stands before, between and after them."""

    words: tuple[str, ...]
    gaps: tuple[str, ...]

    def rewritten(self, changes: Mapping[int, str]) -> str:
        """The text with the words at these places changed. A new word never fuses with another."""
        pieces, at_change = [self.gaps[0]], False
        for place, word in enumerate(self.words):
            at_change |= place in changes
            if word := changes.get(place, word):
                if at_change and _fuse(pieces[-1], word):
                    pieces.append(" ")
                pieces.append(word)
                at_change = place in changes
            if gap := self.gaps[place + 1]:
                pieces.append(gap)
                at_change &= _kind(gap[-1]) == "'"
        return "".join(pieces)


def _fuse(before: str, after: str) -> bool:
    """Whether the end of one piece and the start of the next would read as one word."""
    if before in ("'", "’"):
        return _kind(after[0]) == "w"
    last = next((kind for kind in map(_kind, reversed(before)) if kind not in "mj"), " ")
    return last in "wkf" and last == _kind(after[0])


def word_spans(text: str) -> list[tuple[int, int]]:
    return [found.span() for found in _WORD.finditer("".join(map(_kind, text)))]


def letters(word: str) -> list[str]:
    """Each with the accents and vowel signs that belong to it."""
    kinds = "".join(map(_kind, word))
    return [word[found.start() : found.end()] for found in re.finditer(".[mj]*", kinds)]


def split(text: str, phrases: Iterable[str] = ()) -> Split:
    """Each of the `phrases` counts as one word, the longest first."""
    spans = word_spans(text)
    if present := sorted((p for p in phrases if p in text), key=len, reverse=True):
        spans = _joined(text, spans, present)
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    return Split(
        tuple(text[start:end] for start, end in spans),
        tuple(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)),
    )


def _joined(text: str, spans: list[tuple[int, int]], phrases: list[str]) -> list[tuple[int, int]]:
    ends, joined = {end for _, end in spans}, list[tuple[int, int]]()
    for start, end in spans:
        if not joined or start >= joined[-1][1]:
            fits = (p for p in phrases if text.startswith(p, start) and start + len(p) in ends)
            joined.append((start, start + len(next(fits, text[start:end]))))
    return joined
