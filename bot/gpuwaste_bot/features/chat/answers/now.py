"""Answers questions about the present: a job's status, free GPUs, one's own jobs, and watches."""

import re
from collections.abc import Callable
from dataclasses import replace

from gpuwaste import formatting as fmt
from gpuwaste.errors import UserError
from gpuwaste.queries import FLEET
from gpuwaste.usage.reports.runs import RunState
from gpuwaste_bot.features.chat.meaning import Intent, Meaning
from gpuwaste_bot.features.chat.offers import MAX_OFFERS, button_for, offer
from gpuwaste_bot.features.chat.question import ChatQuestion
from gpuwaste_bot.features.help.workloads import how_to_stop
from gpuwaste_bot.features.mine import claiming
from gpuwaste_bot.features.mine.answer import own_runs, show_mine, show_run_cost
from gpuwaste_bot.features.now import availability
from gpuwaste_bot.features.now.status import HUNG, IDLE, WORKING, show_hangs, show_status
from gpuwaste_bot.features.waste.handlers import show_explanation
from gpuwaste_bot.features.watches import setting
from gpuwaste_bot.features.watches.store import Event
from gpuwaste_bot.ui import blocks
from gpuwaste_bot.ui.blocks import Message

ENDED = "ended"


def status(question: ChatQuestion) -> Message:
    request, meaning, scope = question.request, question.meaning, question.with_subject().scope
    asked = next((state for state in (HUNG, IDLE, WORKING) if state in meaning.states), None)
    if period := question.named_period:
        if asked == HUNG:
            return show_hangs(request, scope, period)
        if meaning.period != "today":
            return show_explanation(request, scope, period, with_findings=bool(meaning.subject))
    return show_status(request, scope, None if ENDED in meaning.states else asked)


def free(question: ChatQuestion) -> Message:
    meaning, queries = question.meaning, question.request.queries
    now = queries.current(question.scope, max_holders=availability.MAX_HOLDERS)
    named = {name: getattr(meaning, name) for name in ("things", "cluster", "subject", "count")}
    ping = button_for("Ping me when it frees up", Meaning(Intent.WATCH, "free", **named))
    return availability.show_free(now, meaning.count or 1, None if now.scope.workload else ping)


def holders(question: ChatQuestion) -> Message:
    request = question.request
    return availability.show_holders(request, request.queries.current(question.scope))


def queue(question: ChatQuestion) -> Message:
    return availability.show_queue(question.request.queries.current(question.scope, max_holders=0))


def inventory(question: ChatQuestion) -> Message:
    return availability.show_inventory(question.request.queries.current(question.scope))


def mine(question: ChatQuestion) -> Message:
    request, meaning = question.request, question.meaning
    if meaning.variant == "claim" or meaning.user:
        users = {name.lower() for name in request.queries.users()}
        typed = re.findall(r"[\w@][\w.@-]*\w", (meaning.text or "").lower())
        if name := meaning.user or next((word for word in typed if word in users), None):
            return claiming.claim(request, name)
        return blocks.say(f"I find no such user in the telemetry. {claiming.HOW_TO_CLAIM}")
    if meaning.variant == "cost" or meaning.period:
        return show_run_cost(request, question.scope, question.named_period)
    return show_mine(request, question.scope)


def watch(question: ChatQuestion) -> Message:
    request, meaning = question.request, question.meaning
    if meaning.variant == "list":
        return setting.show_watches(request)
    if meaning.variant in ("summaries", "no_summaries"):
        return setting.set_summaries(request, meaning.variant == "summaries")
    scope = question.changed(team=None).scope
    if meaning.variant == "cancel":
        is_all = bool(re.search(r"(?i)\b(all|every)\b", request.text))
        return setting.cancel(request, scope if scope != FLEET or is_all else None)
    if not scope.workload and (meaning.variant == "free" or scope.gpu_model):
        if meaning.team not in (None, "all"):
            raise UserError("I watch for free GPUs in the whole fleet. Ask without the team.")
        return setting.watch_free(request, scope, meaning.count or 1, meaning.days)
    if not meaning.subject:
        return about_own_job(question, watch) or blocks.say(
            "Which job? Name it, since I see none of yours on a GPU now."
        )
    is_hang, is_end = HUNG in meaning.states, ENDED in meaning.states
    event = Event.ENDS_OR_HANGS if is_hang == is_end else Event.HANGS if is_hang else Event.ENDS
    return setting.watch_job(request, replace(scope, gpu_model=None), event, meaning.days)


def act(question: ChatQuestion) -> Message:
    named = question.with_subject().changed(team=None, things=[], user=None, namespace=None)
    return how_to_stop(question.request, named.scope if named.meaning.subject else None)


def about_own_job(
    question: ChatQuestion, answer: Callable[[ChatQuestion], Message]
) -> Message | None:
    """Answer for the caller's one running job, or ask which of several. Return None for none."""
    runs = own_runs(question.request).latest
    jobs = [fmt.in_cluster(run.name, run.cluster) for run in runs if run.state is RunState.RUNNING]
    if len(jobs) == 1:
        return answer(question.changed(subject=jobs[0]))
    choices = {fmt.name(job): replace(question.meaning, subject=job) for job in jobs[:MAX_OFFERS]}
    return offer("Which of your jobs?", choices) if jobs else None
