"""`/v1/samples`: where agents post their batches."""

import hmac
import logging
import threading

from gpuwaste.errors import UserError
from gpuwaste.secrets import agent_token
from gpuwaste.store.database import DatabaseUnavailable
from gpuwaste.telemetry.batch import MAX_BYTES
from gpuwaste.usage.collection import inbox
from gpuwaste_bot.bot import Bot
from gpuwaste_bot.web import THREADS, HttpRequest, HttpResponse, Route

log = logging.getLogger(__name__)


def samples_route(bot: Bot) -> Route:
    # Agents that wait for a busy database must leave threads for Slack's acknowledgements.
    turns = threading.Semaphore(THREADS // 2)

    def receive(request: HttpRequest) -> HttpResponse:
        if refusal := _refusal(request):
            return refusal
        if not turns.acquire(blocking=False):
            return HttpResponse(503, "The server is busy. Send the batch again later.")
        try:
            inbox.receive(bot.database, request.body(MAX_BYTES), bot.clock())
        except DatabaseUnavailable:
            return HttpResponse(503, "The database is away. Send the batch again later.")
        except UserError as error:
            return HttpResponse(400, str(error))
        finally:
            turns.release()
        return HttpResponse(202, "Accepted.")

    return Route("POST", "/v1/samples", receive)


def _refusal(request: HttpRequest) -> HttpResponse | None:
    try:
        token = agent_token()
    except UserError as error:
        log.error("%s", error)
        token = None
    if not token:
        return HttpResponse(
            403, "This route is closed until GPUWASTE_AGENT_TOKEN is set on the server."
        )
    given = request.headers.get("authorization", "")
    if not hmac.compare_digest(given.encode(), f"Bearer {token}".encode()):
        return HttpResponse(
            401, "The token is wrong. Give the agent the server's GPUWASTE_AGENT_TOKEN."
        )
    return None
