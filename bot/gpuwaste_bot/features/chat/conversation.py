"""Handles one turn of a conversation: a message or a clicked choice, and its answer."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from gpuwaste import formatting as fmt
from gpuwaste.errors import UserError
from gpuwaste.store.database import DatabaseUnavailable
from gpuwaste_bot.core.arguments import MAX_TYPED, as_typed
from gpuwaste_bot.core.people import team_of
from gpuwaste_bot.core.request import Feature, Request
from gpuwaste_bot.core.subscriptions import team_of_channel
from gpuwaste_bot.features.chat import answers, memory
from gpuwaste_bot.features.chat.answers import HANDLERS
from gpuwaste_bot.features.chat.answers.replies import WHICH
from gpuwaste_bot.features.chat.classifier import Guess
from gpuwaste_bot.features.chat.context import Context, context_of
from gpuwaste_bot.features.chat.meaning import (
    ABOUT_A_FINDING,
    ABOUT_A_TEAM,
    ALL,
    CHANGE_SOMETHING,
    OURS,
    Intent,
    Interpretation,
    Meaning,
)
from gpuwaste_bot.features.chat.names import Names, names_in
from gpuwaste_bot.features.chat.offers import CHOOSE, MAX_OFFERS, offer
from gpuwaste_bot.features.chat.question import ChatQuestion
from gpuwaste_bot.features.chat.tokens import PERSON, clauses_of
from gpuwaste_bot.features.chat.understanding import SURE_SCORE, interpretation_of, understand
from gpuwaste_bot.features.chat.vocabulary import labels, words
from gpuwaste_bot.features.findings.buttons import findings_in
from gpuwaste_bot.ui import blocks
from gpuwaste_bot.ui.blocks import Message
from gpuwaste_quizzes.glossary import terms

MAX_OVERHEARD_WORDS = 25
# Most of what is said in a thread is for colleagues, so there the bot needs higher scores.
OVERHEARD_TO_ASK, OVERHEARD_TO_ACT = 0.4, 0.5
_GONE = "That button no longer works. Ask again."
_USUAL = (Meaning(Intent.WASTE), Meaning(Intent.ADVICE), Meaning(Intent.MINE))
_NOT_SUGGESTED = (*ABOUT_A_FINDING, Intent.SMALLTALK, Intent.ERROR, Intent.ACT, Intent.ABOUT)
_END_NO_TOPIC = (Intent.SMALLTALK, Intent.ABOUT, Intent.MUTE)
_NEED_A_TEAM = (*ABOUT_A_TEAM, Intent.SUBSCRIBE, Intent.BUDGET)


def converse(request: Request) -> Message | None:
    """Answer a mention or a direct message. A nod or an emoji gets no answer."""
    context = context_of(request)
    read = interpret(request, context)
    if read.meanings:
        return _answer(request, read.meanings, context)
    if len(request.text) > MAX_TYPED:
        return blocks.say(
            "That is more than I can read. Ask in a sentence, or send a log as a file."
        )
    likely = read.near[0] if read.score >= SURE_SCORE else None
    if likely and (confirmation := _confirmation(request, likely, context)):
        return confirmation
    if memory.is_typed(request.text):
        with suppress(DatabaseUnavailable), request.writing() as tx:
            memory.keep_missed(tx.db, as_typed(request.text), request.now_ms)
    return _suggest(request, read.near, likely)


def interpret(request: Request, context: Context, given: Guess | None = None) -> Interpretation:
    names = names_in(request) if request.text else Names()  # a large fleet's take a while to read
    today = request.now.astimezone(request.settings.zone).date()
    if given:
        return understand(request.text, names, today, given=given)
    return interpretation_of(request.text, names, today, request.visible_settings, context.last)


def overhear(request: Request) -> Message | None:
    """Answer a message in the bot's thread that has no mention, if it is clearly for the bot."""
    typed = [word for clause in clauses_of(request.text) for word in clause]
    if not 0 < len(typed) <= MAX_OVERHEARD_WORDS or not (context := context_of(request)).last:
        return None
    read = interpret(request, context)
    best = next(iter(read.meanings or read.near), None)
    if not best or read.score < OVERHEARD_TO_ASK:
        return None
    is_for_another = PERSON in typed or not words("to_a_person").isdisjoint(typed)
    if is_for_another and best.intent not in (Intent.REASSIGN, Intent.MUTE):
        return None
    if best.intent in ABOUT_A_FINDING or best.intent is Intent.MUTE:
        has_target = context.is_nudge or context.in_focus or best.subject
        if has_target and read.meanings and read.score >= OVERHEARD_TO_ACT:
            return _answer(request, read.meanings, context)
        asked = None if "?" in request.text else _confirmation(request, best, context)
        return asked and replace(asked, is_public=False)
    is_question = "?" in request.text or len(typed) <= 3 or typed[0] in words("question_words")
    is_wanted = best.intent not in (*_END_NO_TOPIC, *CHANGE_SOMETHING, Intent.ERROR)
    if len(read.meanings) != 1 or not (is_question and is_wanted):
        return None
    reply = _answer(request, read.meanings, context)
    return None if reply and reply.is_refusal else reply


def after_a_command(request: Request) -> Message | None:
    """Read as a sentence the words that a command refused. Return None to let its error stand."""
    context = context_of(request)
    first = "".join(request.text.split()[:1])
    names_team = first.lower() == ALL or request.queries.find_team(first)
    # A command that begins with a team is whole, so it takes no filter from an earlier question.
    meanings = interpret(request, Context() if names_team else context).meanings
    is_sentence = len(request.text.split()) > 3 or request.text.rstrip().endswith("?")
    # A few words that name a team, and no filter beside it, are a mistyped command.
    is_phrase = " " in request.text.strip() and all(
        m.intent not in ABOUT_A_TEAM or m.things or m.cluster or m.user or m.purchase
        for m in meanings
    )
    return _answer(request, meanings, context) if meanings and (is_sentence or is_phrase) else None


def chosen(request: Request) -> Message | None:
    try:
        meaning = Meaning.from_json(request.text)
    except ValueError:
        raise UserError(_GONE) from None
    label = "/".join(filter(None, (meaning.intent, meaning.variant)))
    is_known = meaning.intent in HANDLERS and (not meaning.variant or label in labels())
    has_terms = meaning.terms or meaning.intent is not Intent.GLOSSARY
    has_nul = (
        "\\u0000" in replace(meaning, team=None if meaning.team == OURS else meaning.team).to_json()
    )
    if not (is_known and has_terms and set(meaning.terms) <= set(terms())) or has_nul:
        raise UserError(_GONE)
    reply = _answer(replace(request, text=meaning.text or ""), [meaning], context_of(request))
    return reply and replace(reply, is_public=False)


def _command(intent: Intent, request: Request) -> Message | None:
    """Answer a subcommand that is named for its intent, from the names in the rest of its text."""
    read = interpret(request, Context(), Guess(intent, None, 1))
    if not read.meanings:
        raise UserError("I cannot read all of that. /gpu-waste help has examples.")
    reply = _answer(request, read.meanings, Context())
    return reply and replace(reply, is_public=False)


def _watch_command(request: Request) -> Message | None:
    typed = as_typed(request.text).lower().split()
    variant = "list" if typed in ([], ["list"]) else "job"
    if typed[:1] == ["summaries"]:
        variant = "no_summaries" if "off" in typed else "summaries"
    elif {"cancel", "off", "stop"} & set(typed):
        variant = "cancel"
    elif {"free", "gpu", "gpus"} & set(typed):
        variant = "free"
    read = interpret(request, Context(), Guess(Intent.WATCH, variant, 1))
    reply = _answer(request, read.meanings, Context())
    return reply and replace(reply, is_public=False)


def _answer(request: Request, meanings: list[Meaning], context: Context) -> Message | None:
    meanings = [_with_team(request, meaning) for meaning in meanings]
    if len(meanings) > 1:
        choices = [each if each.team != OURS else replace(each, team=ALL) for each in meanings]
        return offer("Which did you mean?", {_names(each, choices): each for each in choices})
    (meaning,) = meanings
    if meaning.team == OURS:
        request.refuse_guests()
        teams = {fmt.name(team): team for team in request.queries.teams()[: MAX_OFFERS - 1]}
        text = "Which team is yours? Pick it on my Home tab, and I will remember."
        named = teams | {"all teams": ALL}
        return offer(text, {label: replace(meaning, team=team) for label, team in named.items()})
    reply = answers.answer(ChatQuestion(request, meaning, context))
    is_answer = reply and not reply.is_refusal and reply.summary != WHICH
    if reply and is_answer and meaning.intent not in _END_NO_TOPIC:
        memory.remember(request, _to_follow(meaning, reply, context))
    return reply


def _to_follow(meaning: Meaning, reply: Message, context: Context) -> Meaning:
    """Return what a follow-up continues from. A number keeps its list, so that another works."""
    if meaning.rank or meaning.intent in ABOUT_A_FINDING:
        return replace(meaning, findings=[finding.id for finding in context.listed])
    return replace(meaning, findings=findings_in(reply))


def _with_team(request: Request, meaning: Meaning) -> Meaning:
    """Fill in a missing team: the channel's, or else the person's, or else the whole fleet."""
    is_placed = meaning.subject or meaning.cluster or meaning.namespace or meaning.user
    needs_one = meaning.intent in _NEED_A_TEAM and not is_placed
    if meaning.team != OURS and (meaning.team or not needs_one):
        return meaning
    if meaning.key == "team" or meaning.subject:
        return replace(meaning, team=None if meaning.subject else ALL)
    caller = request.caller
    ours = team_of_channel(request.db, request.settings, caller.channel) or team_of(
        request, caller.user, None
    )
    return replace(meaning, team=ours or meaning.team or ALL)


def _confirmation(request: Request, likely: Meaning, context: Context) -> Message | None:
    """Ask with one button about a choice on a finding that is likely, but not certain."""
    if likely.intent not in ABOUT_A_FINDING or not (context.in_focus or likely.subject):
        return None
    reply = answers.answer(ChatQuestion(request, likely, context, is_sure=False))
    return None if reply and reply.is_refusal else reply


def _suggest(request: Request, near: list[Meaning], likely: Meaning | None) -> Message:
    """Offer the nearest intents. Only a likely one may change something, or keep the words."""
    offers: dict[Intent, Meaning] = {}
    for each in (*near, *_USUAL):
        is_allowed = HANDLERS[each.intent].is_for_guests or not request.caller.is_guest()
        is_harmless = each is likely or each.intent not in CHANGE_SOMETHING
        if is_allowed and is_harmless and each.intent not in _NOT_SUGGESTED:
            offers.setdefault(each.intent, each if each is likely else replace(each, text=None))
    shown = [
        *(_with_team(request, each) for each in list(offers.values())[:3]),
        Meaning(Intent.ABOUT),
    ]
    return offer(
        "I did not understand that. These are the nearest things that I can do.",
        {_titled(each): each for each in shown},
    )


def _titled(meaning: Meaning) -> str:
    names = "" if meaning.team == OURS else _names(meaning, [])
    return ": ".join(filter(None, (HANDLERS[meaning.intent].title, names)))


def _names(meaning: Meaning, choices: list[Meaning]) -> str:
    """Return a meaning's names and period, without those that all the choices share."""
    fields = ("team", "subject", "cluster", "namespace", "user", "period")
    differing = (n for n in fields if len({getattr(each, n) for each in choices}) != 1)
    values = filter(None, (getattr(meaning, name) for name in differing))
    return ", ".join("all teams" if value == ALL else fmt.name(value) for value in values)


FEATURE = Feature(
    commands={
        "/gpu-waste watch": _watch_command,
        "/gpu-waste csv": partial(_command, Intent.EXPORT),
        **{
            f"/gpu-waste {intent}": partial(_command, intent)
            for intent in (Intent.FREE, Intent.QUEUE, Intent.STATUS)
        },
    },
    actions={f"{CHOOSE}{n}": chosen for n in range(MAX_OFFERS)},
    is_for_guests=True,
)
