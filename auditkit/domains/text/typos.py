"""Slips of the hand, in any script."""

import numpy as np

from auditkit.domains.text.words import Split, letters

# The places of the words that change, and what they become.
Change = dict[int, str]

# Anything longer was pasted, not typed.
_LONGEST_WORD = 60


def typos_of(text: Split, place: int) -> list[Change]:
    """Every way to drop a letter of one word, double it, or exchange it with the next.

    Digits are left alone: another number is another fact, which may well change a decision.
    """
    word, found = letters(text.words[place]), []
    for at, letter in enumerate(word if _typed(text.words[place]) else []):
        if not letter[0].isalpha():
            continue
        before, after = "".join(word[:at]), word[at + 1 :]
        found += [before + "".join(after), before + 2 * letter + "".join(after)]
        if after and after[0][0].isalpha():
            found.append(before + after[0] + letter + "".join(after[1:]))
    changes = [{place: typo} for typo in dict.fromkeys(found) if typo != text.words[place]]
    # Where each character is a word, the next letter is in the next word.
    if len(word) == 1 and _exchangeable(text, place) and not text.gaps[place + 1]:
        changes.append(_exchange(text, place))
    return changes


def with_typos(text: Split, share: float, rng: np.random.Generator) -> str | None:
    """A typo in this share of the words, and in one at least. None if there are no letters."""
    places = [place for place, word in enumerate(text.words) if _typed(word)]
    changes: Change = {}
    for place in _some(places, share, rng):
        free = [typo for typo in typos_of(text, place) if not typo.keys() & changes.keys()]
        changes |= free[rng.integers(len(free))] if free else {}
    return text.rewritten(changes) if changes else None


def with_words_exchanged(text: Split, share: float, rng: np.random.Generator) -> str | None:
    """Neighbours change places, never across punctuation. None if no two can."""
    places = [place for place in range(len(text.words)) if _exchangeable(text, place)]
    changes: Change = {}
    for place in _some(places, share, rng):
        if place not in changes and place + 1 not in changes:
            changes |= _exchange(text, place)
    return text.rewritten(changes) if changes else None


def _typed(word: str) -> bool:
    return len(word) <= _LONGEST_WORD and any(map(str.isalpha, word))


def _some(places: list[int], share: float, rng: np.random.Generator) -> list[int]:
    return rng.permutation(places)[: max(round(share * len(places)), 1)].tolist()


def _exchangeable(text: Split, place: int) -> bool:
    pair = text.words[place : place + 2]
    spelt = len(set(pair)) == 2 and all(word[0].isalpha() for word in pair)
    return spelt and not text.gaps[place + 1].strip(" ")


def _exchange(text: Split, place: int) -> Change:
    return {place: text.words[place + 1], place + 1: text.words[place]}
