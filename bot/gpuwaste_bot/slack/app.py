"""Bolt's listeners. Each acknowledges at once, and leaves the answer to a pool of its own."""

import logging
import os
import re
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import Any

from slack_bolt import Ack, App
from slack_sdk import WebClient

from gpuwaste.store.database import DatabaseUnavailable
from gpuwaste_bot.blocks import Message, say
from gpuwaste_bot.bot import Bot
from gpuwaste_bot.slack.credentials import Credentials
from gpuwaste_bot.slack.reply import Asker, reply

ACKNOWLEDGERS = 16
_ANY = re.compile(".*")

log = logging.getLogger(__name__)


def build_app(bot: Bot, credentials: Credentials, answerers: Executor) -> App:
    credentials.check()
    os.environ.pop("SLACK_CLIENT_ID", None)  # it would switch Bolt to OAuth without a word
    bolt_log = logging.getLogger("slack_bolt")
    bolt_log.setLevel(logging.ERROR)  # Bolt warns whenever it sees both a client and the token
    client = credentials.client()
    app = App(
        client=client,
        signing_secret=credentials.signing_secret,
        request_verification_enabled=bool(credentials.signing_secret),
        listener_executor=ThreadPoolExecutor(ACKNOWLEDGERS, "acknowledge"),
        logger=bolt_log,
    )

    @app.command(_ANY)
    def on_command(ack: Ack, body: dict[str, Any]) -> None:
        ack()
        asker = Asker(body.get("response_url"), body.get("channel_id"), body.get("user_id"))
        work = partial(bot.command, body["command"], body.get("text", ""))
        answerers.submit(_answer, client, asker, work)

    @app.action(_ANY)
    def on_click(ack: Ack, body: dict[str, Any], action: dict[str, Any]) -> None:
        ack()
        channel, user = (body.get(key, {}).get("id") for key in ("channel", "user"))
        work = partial(bot.click, action["action_id"], action.get("value", ""))
        answerers.submit(_answer, client, Asker(body.get("response_url"), channel, user), work)

    return app


def _answer(
    client: WebClient, asker: Asker, work: Callable[[str | None, str | None], Message]
) -> None:
    try:
        message = work(asker.channel, asker.user)
    except DatabaseUnavailable as error:
        log.error("%s", error)
        message = say("I cannot reach my database, so I have no figures. Try again in a minute.")
    except Exception:
        log.exception("Could not work out an answer")
        message = say("Something went wrong on my side. Whoever runs gpuwaste has it in the log.")
    reply(client, asker, message)
