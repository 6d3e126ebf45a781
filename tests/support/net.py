"""Loopback plumbing."""

import socket
import threading
import time
from http.server import ThreadingHTTPServer
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


def serve_http(handler, tls=None):
    server = _Server(("127.0.0.1", 0), handler)
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    return server


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def fetch(url, body=None, headers=None):
    """The status and the text. The status is None where nothing listens."""
    request = Request(url, body, headers or {})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=60) as r:
            return r.status, r.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return None, str(error)


def wait_until(condition, what, patience_s=90):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return result
