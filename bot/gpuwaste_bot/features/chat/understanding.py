"""Reads a message as one meaning, a choice of meanings, or none. It never drops a qualifier."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from itertools import product

from gpuwaste.settings import Settings
from gpuwaste_bot.core.arguments import MAX_TYPED, as_typed
from gpuwaste_bot.features.chat.classifier import Guess, classifier
from gpuwaste_bot.features.chat.meaning import (
    ABOUT_A_FINDING,
    ABOUT_A_TEAM,
    ABOUT_THE_FLEET,
    ALL,
    CHANGE_SOMETHING,
    GIVE_FIGURES,
    OURS,
    OVER_TIME,
    READINGS,
    Intent,
    Interpretation,
    Meaning,
)
from gpuwaste_bot.features.chat.memory import is_typed
from gpuwaste_bot.features.chat.names import (
    CLUSTER,
    NAMESPACE,
    SUBJECT,
    TEAM,
    THING,
    USER,
    Mention,
    Names,
)
from gpuwaste_bot.features.chat.sentence import Sentence, has_name_shape, sentence_of
from gpuwaste_bot.features.chat.vocabulary import known_words
from gpuwaste_bot.features.diagnose import has_readings
from gpuwaste_bot.features.errors import names_an_error
from gpuwaste_quizzes.glossary import bare, spellings

# By how much the best intent's score must lead the next, with the encoder and without it.
SURE_LEAD = {True: 0.09, False: 0.12}
SURE_SCORE = 0.22
TO_CHANGE = 0.06  # more of a lead, for an intent that changes something
SURE_SCORE_TO_CHANGE = 0.33
MAX_CHOICES = 3
_ASKS_MEANING = re.compile(r"(?i)what (?:does|do) (.+) mean\W*|define (.+)")
_MENTION = re.compile(r"<@(\w+)")
# A short sentence with one of these intents may name an error or a reading in passing.
_MAY_QUOTE = (Intent.FIT, Intent.WATCH, Intent.DONE, Intent.TAKE, Intent.WRONG, Intent.EXPLAIN)
_STATEMENTS = (Intent.TAKE, Intent.DONE, Intent.INTENTIONAL, Intent.WRONG)
_NAME_A_JOB = (Intent.STATUS, Intent.HOLDERS, Intent.ACT, Intent.WATCH, *ABOUT_A_FINDING)
_FOLLOW_A_JOB = (Intent.EXPLAIN, Intent.ADVICE, Intent.DIAGNOSE, Intent.ACT, Intent.EXPORT)
_READ_THE_WORDS = (
    *(Intent.PRICE, Intent.COMPARE, Intent.FIT, Intent.SUBSCRIBE, Intent.MINE),
    *(Intent.INTENTIONAL, Intent.WRONG, Intent.BUDGET),
)


def interpretation_of(
    text: str, names: Names, today: date, settings: Settings, last: Meaning | None = None
) -> Interpretation:
    """Read any message. Pasted errors and readings are known by their form, not by examples."""
    if not as_typed(text):
        return Interpretation([Meaning(Intent.ABOUT)])
    read = (
        understand(text, names, today, last)
        if len(text) <= MAX_TYPED
        else Interpretation([], score=0)
    )
    is_other = is_typed(text) and any(each.intent in _MAY_QUOTE for each in read.meanings)
    if not is_other and names_an_error(text):
        subject = next((each.subject for each in (*read.meanings, *read.near)), None)
        return Interpretation([Meaning(Intent.ERROR, subject=subject)])
    if not is_other and has_readings(text, settings):
        return Interpretation([Meaning(Intent.DIAGNOSE, READINGS)])
    return read


def understand(
    text: str, names: Names, today: date, last: Meaning | None = None, given: Guess | None = None
) -> Interpretation:
    """Return the possible meanings of a message.

    `last` is that of the conversation's previous answer. A command says its intent, as `given`.
    """
    asked = _ASKS_MEANING.fullmatch(as_typed(text))
    if asked and (term := spellings().get(bare(asked[1] or asked[2]))):
        return Interpretation([Meaning(Intent.GLOSSARY, terms=[term])])  # even if it is a name too
    sentence = sentence_of(text, names, today)
    if last and last.size:  # in "what about 60?", the unit goes without saying
        with_unit = re.sub(r"(?<![\w.#-])(\d{1,4})(?=\W*$)", rf"\1{last.size[-2:]}", text)
        sized = sentence_of(with_unit, names, today)
        sentence = sized if sized.is_only_names else sentence
    if not (sentence.clauses or given):
        return Interpretation([Meaning(Intent.SMALLTALK, "nod")])
    if not given and (meanings := _of_all_teams(text, names, today)):
        return Interpretation(meanings)
    if sentence.is_only_names and not given and (meanings := _follow_up(text, sentence, last)):
        return Interpretation(meanings)
    guesses = [given] if given else _guesses(sentence)
    best, is_readable = guesses[0], True
    if best.intent in (*GIVE_FIGURES, *_NAME_A_JOB):
        sentence, is_readable = _with_unknown_name(sentence, best.intent, is_command=bool(given))
    elif best.intent in (Intent.COMPARE, Intent.PRICE):  # the answer says what the catalog lacks
        missing = (2 if best.intent is Intent.COMPARE else 1) - len(sentence.named(THING))
        shaped = re.findall(r"(?<!\S)[a-z]+\d[\w.]*", sentence.line)[: max(missing, 0)]
        unknown = [[Mention(THING, word)] for word in shaped]
        sentence = replace(sentence, mentions=[*sentence.mentions, *unknown])
    possible = {guess: list(_meanings(guess, text, sentence, last)) for guess in guesses[:6]}
    meanings = possible[best] if is_readable else []
    rivals = [each for each in guesses[1:6] if possible[each] or each.intent is Intent.UNKNOWN]
    if meanings and (
        given or _is_sure(best, max((each.score for each in rivals), default=0), sentence)
    ):
        return Interpretation(meanings[:MAX_CHOICES], score=best.score)
    near = [each[0] for each in possible.values() if each]
    return Interpretation([], near, score=best.score if meanings else 0)


def _of_all_teams(text: str, names: Names, today: date) -> list[Meaning]:
    """Read `all` with only a period and filters after it, as `/gpu-waste` takes them."""
    first, _, rest = as_typed(text).partition(" ")
    if first.lower().rstrip("?!.,") != ALL:
        return []
    filters = sentence_of(rest, names, today)
    is_limited = filters.periods or filters.value_of("purchase") or filters.named(CLUSTER)
    is_narrower = filters.named(TEAM) or filters.named(SUBJECT)
    if filters.clauses and (is_narrower or not (is_limited and filters.is_only_names)):
        return []
    meanings = _meanings(Guess(Intent.WASTE, None, 1), rest, filters, None)
    return [replace(each, team=ALL) for each in meanings][:MAX_CHOICES]


def _guesses(sentence: Sentence) -> list[Guess]:
    """Return the classifier's guesses, corrected by what the sentence names exactly."""
    best, *rest = classifier().guesses(sentence.text)
    if best.intent is Intent.PRICE and len(sentence.named(THING)) > 1:
        best = replace(best, intent=Intent.COMPARE)
    is_own = sentence.value_of("whose") == "me" and not (
        sentence.named(TEAM) or sentence.named(SUBJECT)
    )
    if is_own and best.intent in (Intent.WASTE, Intent.RANKING, Intent.STATUS):
        best = Guess(Intent.MINE, "jobs" if best.intent is Intent.STATUS else "cost", best.score)
    if best.intent is Intent.WASTE and _key(sentence):
        best = replace(best, intent=Intent.RANKING)
    return [best, *(guess for guess in rest if guess.intent is not best.intent)]


def _is_sure(best: Guess, rival_score: float, sentence: Sentence) -> bool:
    """True if an intent leads by enough. A question, or "not done", never makes a choice."""
    lead, least = SURE_LEAD[bool(classifier().encoder)], SURE_SCORE
    if best.intent in CHANGE_SOMETHING:
        lead, least = lead + TO_CHANGE, SURE_SCORE_TO_CHANGE
    is_claim = best.intent in (Intent.TAKE, Intent.DONE)
    is_denied = is_claim and sentence.has_any("negations")
    is_asking = sentence.is_question and best.intent in _STATEMENTS
    is_ahead = best.score >= max(least, rival_score + lead)
    return is_ahead and not (is_denied or is_asking)


def _with_unknown_name(
    sentence: Sentence, intent: Intent, is_command: bool
) -> tuple[Sentence, bool]:
    """Take an unknown word as a workload's name, so that the answer says that there is none.

    Also return False if the question is about something that cannot be read as a name.
    """
    has_condition = intent in OVER_TIME and sentence.has_unread_condition
    unknown = [
        word
        for word, clause in sentence.unknown_names()
        if len(sentence.clauses) == 1 or clause == _main_clause(sentence, intent)
    ]
    if not unknown or sentence.named(SUBJECT):
        return sentence, not has_condition
    is_job = has_name_shape(unknown[0]) or is_command
    if is_job or (intent is Intent.STATUS and unknown[0] not in known_words()):
        named = [*sentence.mentions, [Mention(SUBJECT, unknown[0])]]
        return replace(sentence, mentions=named), not has_condition
    return sentence, intent not in GIVE_FIGURES


def _main_clause(sentence: Sentence, intent: Intent) -> str:
    def score(clause: str) -> float:
        return next(each.score for each in classifier().guesses(clause) if each.intent is intent)

    return max(sentence.clauses, key=score)


def _follow_up(text: str, sentence: Sentence, last: Meaning | None) -> list[Meaning]:
    """Read a sentence that has only names as the last question, asked about those."""
    things, subjects = sentence.named(THING), sentence.named(SUBJECT)
    if last and (last.is_pending or (sentence.rank and last.intent in ABOUT_A_FINDING)):
        if sentence.rank or subjects:
            picked = replace(last, rank=sentence.rank, subject=next(iter(subjects), None))
            return [replace(picked, findings=[], is_pending=False)]
    elif sentence.rank:
        return [Meaning(Intent.EXPLAIN, rank=sentence.rank)]
    if len(things) > 1 or sentence.size:
        intent = Intent.COMPARE if len(things) > 1 else Intent.FIT
    elif last and _can_follow(last.intent, sentence):
        intent = last.intent
    elif subjects and not things:
        intent = Intent.WASTE if sentence.periods else Intent.STATUS
    elif sentence.named(TEAM) or sentence.line == "PERIOD" or sentence.value_of("whose") == ALL:
        intent = Intent.WASTE
    else:
        return []
    guess = Guess(intent, last.variant if last and last.intent is intent else None, 1)
    return list(_meanings(guess, text, sentence, last))[:MAX_CHOICES]


def _can_follow(intent: Intent, sentence: Sentence) -> bool:
    if sentence.periods:
        return intent in (*OVER_TIME, Intent.STATUS, Intent.SAVINGS, Intent.MINE, Intent.POINTS)
    return intent in GIVE_FIGURES or (intent is Intent.COMPARE and bool(sentence.named(THING)))


def _meanings(
    guess: Guess, text: str, sentence: Sentence, last: Meaning | None
) -> Iterator[Meaning]:
    """Yield a meaning for each team, subject and period that the sentence may be about."""
    intent, named = guess.intent, _named(guess, text, sentence)
    whose = sentence.value_of("whose")
    is_ours = whose == "my team" or (whose == "we" and intent not in ABOUT_THE_FLEET)
    choices: dict[str, list[str | None]] = {
        "team": [*sentence.named(TEAM)] or [ALL if whose == ALL else OURS if is_ours else None],
        **{
            kind.lower(): [*sentence.named(kind)] or [None]
            for kind in (SUBJECT, CLUSTER, NAMESPACE, USER)
        },
        "period": [*sentence.periods] or [None],
    }
    if intent is Intent.CHANGE:  # the period that it is compared with goes without saying
        choices["period"] = [_changed_period(sentence)]
    if intent not in GIVE_FIGURES:  # only a name that fits several things is a choice
        first = [each.name for names in sentence.mentions for each in names if each.kind == SUBJECT]
        alike = next((names for names in sentence.mentions if names[0].kind == SUBJECT), [])
        choices = {name: values[:1] for name, values in choices.items()}
        choices["subject"] = [*first[: len(alike)]] or [None]
    for values in product(*choices.values()):
        meaning = replace(named, **dict(zip(choices, values, strict=True)))  # type: ignore[arg-type]
        if _is_whole(meaning := _continued(meaning, sentence, last), sentence):
            yield meaning


def _named(guess: Guess, text: str, sentence: Sentence) -> Meaning:
    intent, person = guess.intent, _MENTION.search(text)
    is_table = intent in (Intent.RANKING, Intent.EXPORT)
    is_yes_or_no = not sentence.has_any("question_words")
    has_states = intent is Intent.WATCH or (
        intent is Intent.STATUS and (is_yes_or_no or bool(sentence.periods))
    )
    lasts = intent in (Intent.SNOOZE, Intent.INTENTIONAL, Intent.WATCH)
    return Meaning(
        intent,
        guess.variant,
        purchase=sentence.value_of("purchase") if intent in GIVE_FIGURES else None,
        things=sentence.named(THING)[:3],
        terms=sentence.terms[-2:] if intent in (Intent.GLOSSARY, Intent.QUIZ) else [],
        size=sentence.size if intent is Intent.FIT else None,
        key=(_key(sentence) or _counted_noun(sentence)) if is_table else None,
        measure=sentence.value_of("measure") if intent in (Intent.WASTE, Intent.RANKING) else None,
        order=sentence.value_of("order") if intent is Intent.RANKING else None,
        states=list(sentence.values_of("state")) if has_states else [],
        count=sentence.count if intent in (Intent.FREE, Intent.WATCH, Intent.PRICE) else None,
        usd=sentence.usd if intent in (Intent.EXPLAIN, Intent.BUDGET, Intent.FORECAST) else None,
        days=sentence.days if lasts else None,
        rank=sentence.rank if intent in (*ABOUT_A_FINDING, *_FOLLOW_A_JOB, Intent.STATUS) else None,
        person=person[1] if person and intent is Intent.REASSIGN else None,
        text=as_typed(text) if intent in _READ_THE_WORDS else None,
    )


def _key(sentence: Sentence) -> str | None:
    if "by team TEAM" in sentence.line:
        return None
    return sentence.value_of("key", after="by") or sentence.value_of("key", after="per")


def _counted_noun(sentence: Sentence) -> str | None:
    """Return what a ranking is of, where no "by" says so, as in "our worst jobs"."""
    which = sentence.value_of("key", after="which")
    nouns = (key for key in sentence.values_of("key") if key not in ("day", "month"))
    is_whose = sentence.value_of("whose") == "my team" or "TEAM team" in sentence.line
    return which or next((key for key in nouns if not (key == "team" and is_whose)), None)


def _changed_period(sentence: Sentence) -> str | None:
    """Return the period whose change is asked for. "Since last week" asks for the last 7 days."""
    if len(sentence.periods) == 1 and re.search(
        r"\b(since|than|vs|from|to|with|against) last (week|month)", sentence.text
    ):
        return "this month" if "last month" in sentence.text else "7d"
    return next(iter(sentence.periods), None)


def _continued(meaning: Meaning, sentence: Sentence, last: Meaning | None) -> Meaning:
    """Fill in from the last meaning what a follow-up leaves unsaid."""
    intent, is_bare = meaning.intent, sentence.is_only_names
    if not last:
        return meaning
    if intent is Intent.COMPARE and len(meaning.things) == 1:
        return replace(meaning, things=[*last.things[:1], *meaning.things])
    if intent in (Intent.GLOSSARY, Intent.QUIZ):
        return replace(meaning, terms=meaning.terms or last.terms[-1:])
    if intent not in (*GIVE_FIGURES, *_FOLLOW_A_JOB, Intent.WATCH):
        return meaning
    refers = is_bare or sentence.has_any("pronouns") or intent in (Intent.EXPLAIN, Intent.EXPORT)
    if intent in ABOUT_THE_FLEET and intent is not Intent.HOLDERS:
        refers = is_bare
    has_owner = any(
        (meaning.team, meaning.subject, meaning.cluster, meaning.namespace, meaning.user)
    )
    carried: list[str] = []
    if not has_owner and not meaning.rank:
        if refers or (intent in ABOUT_A_TEAM and last.intent in ABOUT_A_TEAM):
            carried += ["team", "cluster", "namespace", "user"]
        if refers or (intent in _FOLLOW_A_JOB and "my" not in sentence.line.split()):
            carried.append("subject")
    if refers and last.intent in GIVE_FIGURES and (is_bare or not has_owner):
        carried += ["things", "purchase"]
    if intent in OVER_TIME and last.intent in OVER_TIME and (refers or not has_owner):
        carried.append("period")
    if is_bare or intent is Intent.EXPORT:
        carried += ["key", "measure", "order", "states"]
    if is_bare and intent is Intent.STATUS:
        carried.append("period")
    return replace(
        meaning, **{name: getattr(meaning, name) or getattr(last, name) for name in carried}
    )


def _is_whole(meaning: Meaning, sentence: Sentence) -> bool:
    needs = {
        # With a size that no such card has, its namesake would be a guess.
        Intent.COMPARE: len(meaning.things) >= 2 and "THING SIZE" not in sentence.line,
        Intent.PRICE: bool(meaning.things),
        Intent.GLOSSARY: bool(meaning.terms),
        Intent.UNKNOWN: False,
    }
    return needs.get(meaning.intent, True)
