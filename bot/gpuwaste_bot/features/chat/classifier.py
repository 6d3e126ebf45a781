"""Scores a sentence for each intent, by kernel ridge regression on the example sentences.

Two sentences are alike by their character n-grams and words, and by the sentence encoder where it
is installed. A score is near 1 for a sentence like the intent's examples, and near 0 otherwise.
"""

import logging
import math
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpuwaste.errors import UserError
from gpuwaste_bot.features.chat.encoder import Encoder, encoder_folder, has_encoder
from gpuwaste_bot.features.chat.meaning import Intent
from gpuwaste_bot.features.chat.vocabulary import examples

RIDGE = 0.15
RUN_WEIGHT = 1.7  # of all of a word's runs of letters, beside the 1 of a word or a pair
ENCODER_SHARE = 0.65  # of the likeness of two sentences
# The encoder has never seen the placeholders, so it gets words that stand in for them.
_SPOKEN = {"TEAM": "the team", "JOB": "the job", "CARD": "gpu", "TERM": "term", "PERSON": "bob"}
_LOADING = threading.Lock()

Vector = NDArray[np.float64]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Guess:
    """An intent with its score, and its likeliest variant."""

    intent: Intent
    variant: str | None
    score: float


class Classifier:
    """A classifier that is trained as it is built, in about a second without the encoder."""

    def __init__(self, labelled: Mapping[str, Sequence[str]], encoder: Encoder | None) -> None:
        sentences = [sentence for each in labelled.values() for sentence in each]
        self.encoder, self._labels, self._index = encoder, list(labelled), _NgramIndex(sentences)
        self._vectors = encoder.encode(list(map(_spoken, sentences))) if encoder else None
        kernel = np.empty((len(sentences), len(sentences)), np.float32)
        for n, sentence in enumerate(sentences):
            kernel[n] = self._likeness(
                sentence, None if self._vectors is None else self._vectors[n]
            )
        kernel[np.diag_indices_from(kernel)] += RIDGE
        sizes = [len(each) for each in labelled.values()]
        targets = np.repeat(np.eye(len(sizes), dtype=np.float32), sizes, axis=0)
        self._weights = np.linalg.solve(kernel, targets)

    def guesses(self, sentence: str) -> list[Guess]:
        """Return every intent, the likeliest first. Its score is the sum of its variants'."""
        vector = self.encoder.encode([_spoken(sentence)])[0] if self.encoder else None
        scores = self._likeness(sentence, vector) @ self._weights
        variants: dict[str, dict[str, float]] = defaultdict(dict)
        for label, score in zip(self._labels, scores.tolist(), strict=True):
            intent, _, variant = label.partition("/")
            variants[intent][variant] = score
        guesses = (
            Guess(Intent(intent), max(own, key=own.__getitem__) or None, sum(own.values()))
            for intent, own in variants.items()
        )
        return sorted(guesses, key=lambda guess: -guess.score)

    def _likeness(self, sentence: str, vector: NDArray[np.float32] | None) -> Vector:
        by_ngrams = self._index.cosines(sentence)
        if self._vectors is None or vector is None:
            return by_ngrams
        by_encoder = np.exp(2 * (self._vectors @ vector - 1))
        return np.asarray(ENCODER_SHARE * by_encoder + (1 - ENCODER_SHARE) * by_ngrams)


def classifier() -> Classifier:
    """Return the classifier, with the encoder if its folder has one."""
    folder = encoder_folder()
    with _LOADING:
        return _trained(folder if has_encoder(folder) else None)


@cache
def _trained(folder: Path | None) -> Classifier:
    try:
        return Classifier(examples(), Encoder(folder) if folder else None)
    except UserError as error:
        log.warning("%s Until then, chat reads by n-grams alone.", error)
        return _trained(None)


class _NgramIndex:
    """An inverted index of sentences, which gives the TF-IDF cosine of a new one with each."""

    def __init__(self, sentences: Sequence[str]) -> None:
        bags = list(map(_ngrams, sentences))
        self._size, self._counts = len(bags), Counter(gram for bag in bags for gram in bag)
        postings = defaultdict(list)
        for number, bag in enumerate(bags):
            for gram, weight in self._weighted(bag).items():
                postings[gram].append((number, weight))
        self._postings = {gram: np.array(rows).T for gram, rows in postings.items()}

    def cosines(self, sentence: str) -> Vector:
        weights = self._weighted(_ngrams(sentence))
        known = [gram for gram in weights if gram in self._postings]
        if not known:
            return np.zeros(self._size)
        numbers, theirs = np.hstack([self._postings[gram] for gram in known])
        ours = np.repeat([weights[gram] for gram in known], [self._counts[gram] for gram in known])
        return np.asarray(np.bincount(numbers.astype(int), ours * theirs, self._size), float)

    def _weighted(self, bag: dict[str, float]) -> dict[str, float]:
        rare = {
            gram: weight * (1 + math.log((1 + self._size) / (1 + self._counts[gram])))
            for gram, weight in bag.items()
        }
        length = math.hypot(*rare.values())
        return {gram: weight / length for gram, weight in rare.items()}


def _ngrams(sentence: str) -> dict[str, float]:
    """Return a sentence's words, pairs of words and runs of letters, with their weights.

    A word's runs share one weight, so that a long word counts no more than a short one.
    """
    words = re.sub(r"\d+", "0", sentence).split()
    bag = {f"{first} {second}": 1.0 for first, second in pairwise(["^", *words, "$"])}
    for word in words:
        marked = f"<{word}>"
        runs = [marked[n : n + size] for size in (3, 4, 5) for n in range(len(marked) - size + 1)]
        bag |= dict.fromkeys([] if word.isupper() else runs, RUN_WEIGHT / math.sqrt(len(runs)))
        bag[f"={word}"] = 1
    return bag


def _spoken(sentence: str) -> str:
    return " ".join(_SPOKEN.get(word, word) for word in sentence.split())
