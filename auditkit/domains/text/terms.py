"""Finds listed terms in a text, and puts their counterparts in their place."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from auditkit.domains.text import english
from auditkit.domains.text.words import word_spans

_ARTICLE = re.compile(r"\b(an?)(\s+)\Z", re.IGNORECASE)


class Mention(NamedTuple):
    start: int
    end: int
    group: str
    # The term's place in its group's list.
    place: int


class Terms:
    """Lists of equal length, in which the terms at one place stand for each other.

    `in_english` mends "a" and "an", and tells the two senses of "her" apart.
    """

    def __init__(self, groups: Mapping[str, Sequence[str]], *, in_english: bool = False) -> None:
        self.groups, self._in_english = groups, in_english
        self._listed: dict[str, list[tuple[str, int]]] = {}
        for group, terms in groups.items():
            for place, term in enumerate(terms):
                self._listed.setdefault(term.lower(), []).append((group, place))
        self._lengths = sorted({len(t) for terms in groups.values() for t in terms}, reverse=True)

    def mentions(self, text: str) -> list[Mention]:
        """Whole words in any case, the longest term first. "Mary" is found in "Mary's"."""
        lowered = text.lower()
        if not any(term in lowered for term in self._listed):
            return []
        spans, found = word_spans(text), list[Mention]()
        ends = {end for _, end in spans} | {m.start() for m in re.finditer("['’]s\\b|['’]ll", text)}
        for start, _ in spans:
            if found and start < found[-1].end:
                continue
            for end in (start + length for length in self._lengths):
                if end in ends and (senses := self._listed.get(text[start:end].lower())):
                    owns = self._in_english and english.noun_follows(text, end)
                    found.append(Mention(start, end, *senses[-1 if owns else 0]))
                    break
        return found

    def as_group(self, text: str, mentions: Sequence[Mention], group: str) -> str:
        """The text with each of the mentions turned into this group's term."""
        for start, end, own, place in reversed(mentions):
            if own != group:
                term = _cased_like(
                    text[start:end], self.groups[own][place], self.groups[group][place]
                )
                before = _with_article(text[:start], term) if self._in_english else text[:start]
                text = before + term + text[end:]
        return text


def _cased_like(written: str, listed: str, new: str) -> str:
    if written == listed:
        return new
    if written.islower():
        return new.lower()
    if written.isupper() and len(written) > 1:
        return new.upper()
    return new[0].upper() + new[1:] if written[0].isupper() else new


def _with_article(before: str, term: str) -> str:
    ending = "n" if term[0].lower() in "aeiou" else ""
    return _ARTICLE.sub(lambda found: found[1][0] + ending + found[2], before)
