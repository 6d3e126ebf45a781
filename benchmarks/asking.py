"""Asks a running server, as Slack would."""

import time

import numpy as np
from sqlalchemy import select

from gpuwaste.advice.findings.tables import REVIEW
from gpuwaste.store.database import Database
from gpuwaste_bot.features.chat.encoder import encoder_folder, has_encoder
from tests.support.block_kit import buttons_in
from tests.support.net import wait_until


def seconds_to_answer(server, line, expected=" wasted $", **who):
    """From sending the command until its answer has reached the loopback Slack."""
    began = time.perf_counter()
    answer = server.ask(line, **who)
    took = time.perf_counter() - began
    assert expected in answer["text"], answer["text"]
    return took


def use_chat_and_pictures(server, host):
    """Ask a sentence, which needs the encoder, and have a picture drawn and uploaded."""
    assert has_encoder(encoder_folder()), "Run `make encoder`, and set GPUWASTE_ENCODER."
    seconds_to_answer(server, "/gpu-waste how much did everyone waste in the last 30 days?")
    uploads = server.slack.workspace.uploads
    why, before = server.ask(f"/gpu-waste why {host} 30d"), len(uploads)
    server.click(next(one for one in buttons_in(why) if one["text"]["text"] == "Show each GPU"))
    wait_until(lambda: len(uploads) > before, "the picture")


def p95(seconds):
    return float(np.quantile(seconds, 0.95))


def wait_for_review(server, url):
    database = Database(url)

    def is_reviewed():
        assert "Traceback" not in server.log, server.log
        with database.read() as db:
            return db.scalar(select(REVIEW.c.began_ms))

    wait_until(is_reviewed, "the review", patience_s=300)
