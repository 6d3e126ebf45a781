"""The one error that people see without a traceback."""

from collections.abc import Iterable


class UserError(Exception):
    """Something that the user can put right. The message names the cause and the fix."""


def nearest(name: str, known: Iterable[str], limit: int = 3) -> list[str]:
    """The known names that `name` may be a slip for, likeliest first."""
    from rapidfuzz import fuzz, process, utils

    matches = process.extract(
        name[:512],
        sorted(known),
        scorer=fuzz.ratio,
        processor=utils.default_process,
        limit=limit,
        score_cutoff=55,
    )
    return [match for match, score, _ in matches if score >= matches[0][1] - 10]


def did_you_mean(name: str, known: Iterable[str], otherwise: str) -> str:
    names = nearest(name, known)
    return f"Did you mean {' or '.join(names)}?" if names else otherwise


def excerpt(text: str, limit: int = 120) -> str:
    """A piece of somebody's input, quoted, that is safe to put in a message."""
    text = text.strip()
    return repr(text if len(text) <= limit else text[:limit] + "…")
