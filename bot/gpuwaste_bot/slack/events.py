"""`/slack/events`: the route that Slack calls in HTTP mode."""

from slack_bolt import App, BoltRequest
from slack_sdk.signature import SignatureVerifier

from gpuwaste_bot.web import HttpRequest, HttpResponse, Route

MAX_BYTES = 1 << 20


def slack_events(app: App, signing_secret: str) -> Route:
    verifier = SignatureVerifier(signing_secret)

    def is_signed(request: HttpRequest, body: bytes) -> bool:
        # Bolt checks too, but only after parsing, and answers a mangled header with a 500.
        try:
            return verifier.is_valid_request(body, request.headers)
        except (ValueError, TypeError, OverflowError):
            return False

    def receive(request: HttpRequest) -> HttpResponse:
        body = request.body(MAX_BYTES)
        if not is_signed(request, body):
            return HttpResponse(401, "The signature is wrong, or over five minutes old.")
        response = app.dispatch(BoltRequest(body=body.decode(), headers={**request.headers}))
        content_type = response.first_headers().get("content-type", "text/plain")
        return HttpResponse(response.status, response.body, content_type)

    return Route("POST", "/slack/events", receive)
