"""The few HTTP routes, as a WSGI application behind waitress."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from waitress.server import BaseWSGIServer, MultiSocketServer, create_server

from gpuwaste.errors import UserError, excerpt

MAX_BODY_BYTES = 16 << 20
THREADS = 32


@dataclass(frozen=True)
class HttpResponse:
    status: int
    text: str
    content_type: str = "text/plain; charset=utf-8"


class TooLarge(Exception):
    pass


@dataclass(frozen=True)
class HttpRequest:
    environ: WSGIEnvironment

    @cached_property
    def headers(self) -> dict[str, str]:
        return {
            key.removeprefix("HTTP_").replace("_", "-").lower(): value
            for key, value in self.environ.items()
            if key.startswith(("HTTP_", "CONTENT_"))
        }

    def body(self, limit: int) -> bytes:
        content: bytes = self.environ["wsgi.input"].read(limit + 1)
        if len(content) > limit:
            raise TooLarge(f"The body is over {limit:,} bytes.")
        return content


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handle: Callable[[HttpRequest], HttpResponse]


def application(routes: Sequence[Route]) -> WSGIApplication:
    by_path = {route.path: route for route in routes}

    def respond(environ: WSGIEnvironment) -> HttpResponse:
        if not (route := by_path.get(environ["PATH_INFO"])):
            return HttpResponse(404, f"The routes are {', '.join(by_path)}.")
        if environ["REQUEST_METHOD"].replace("HEAD", "GET") != route.method:
            return HttpResponse(405, f"Use {route.method}.")
        try:
            return route.handle(HttpRequest(environ))
        except TooLarge as error:
            return HttpResponse(413, str(error))

    def wsgi(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        response = respond(environ)
        body = response.text.encode()
        headers = [("Content-Type", response.content_type), ("Content-Length", str(len(body)))]
        start(f"{response.status} {HTTPStatus(response.status).phrase}", headers)
        return [] if environ["REQUEST_METHOD"] == "HEAD" else [body]

    return wsgi


def listen_address() -> str:
    address = os.environ.get("GPUWASTE_LISTEN") or "127.0.0.1:3000"
    found = re.fullmatch(r"\S+:(\d{1,5})", address)
    if not found or int(found[1]) > 65_535:
        raise UserError(f"GPUWASTE_LISTEN is {excerpt(address)}. Write host:port, as 0.0.0.0:3000.")
    return address


def http_server(routes: Sequence[Route], address: str) -> BaseWSGIServer | MultiSocketServer:
    try:
        return create_server(
            application(routes),
            listen=address,
            threads=THREADS,
            connection_limit=1000,
            asyncore_use_poll=True,
            max_request_body_size=MAX_BODY_BYTES,
            ident="gpuwaste",
        )
    except (OSError, ValueError) as error:
        raise UserError(
            f"Cannot listen on {address}: {error}. Set GPUWASTE_LISTEN to a free host:port."
        ) from None
