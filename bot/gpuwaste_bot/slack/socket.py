"""Socket Mode: the bot calls Slack, so it needs no public address."""

from slack_bolt import App
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_sdk.errors import SlackClientError

from gpuwaste_bot.slack.app import ACKNOWLEDGERS
from gpuwaste_bot.slack.credentials import Credentials


def connect(app: App, credentials: Credentials) -> SocketModeHandler:
    url = credentials.socket_url()  # the SDK would log a refusal as well as raise it
    handler = SocketModeHandler(app, credentials.app_token, concurrency=ACKNOWLEDGERS)
    try:
        handler.client.wss_uri = url
        handler.client.connect()
    except (SlackClientError, OSError) as error:
        handler.client.close()
        raise credentials.explained(error, "SLACK_APP_TOKEN") from None
    return handler
