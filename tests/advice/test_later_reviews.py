"""On a large fleet, a later review runs the slow rules only on the subjects that have changed."""

import threading

import pytest

from gpuwaste.advice import earlier_outcomes, evaluate
from gpuwaste.advice.runner import review_if_changed
from gpuwaste.queries import FLEET
from gpuwaste_bot.core import answering
from tests.support.cluster import SimulatedCluster
from tests.support.harness import BotHarness
from tests.support.logs import ACTIVE, PARKED, STALLED
from tests.support.stored import contents

SETTINGS = "teams: {team-x: {match: {namespaces: [x]}}}"


@pytest.fixture
def cluster(slack, database_url, monkeypatch):
    monkeypatch.setattr(earlier_outcomes, "FROM_GPUS", 1)
    cluster = SimulatedCluster(BotHarness(slack, SETTINGS))
    for name, reading in {"train": ACTIVE, "eval": PARKED, "demo": PARKED}.items():
        cluster.add(name, "p5.4xlarge", (f"x/{name}", reading))
    cluster.run(days=4, hours=12, every_hours=108)
    return cluster


@pytest.fixture
def rules_run(cluster, monkeypatch):
    """The subject and the rule of each evaluation from now on."""
    seen, run = set(), evaluate._run

    def recording(rule, profile, limits):
        seen.add((profile.subject.name, rule.name))
        return run(rule, profile, limits)

    monkeypatch.setattr(evaluate, "_run", recording)
    return seen


def findings(cluster):
    with cluster.harness.runtime.reading() as tx:
        return {(f.subject.name, f.rule): f.advice for f in tx.queries.open_findings(FLEET)}


def only_reports(cluster, host, reading, hours):
    for name, node in cluster.nodes.items():
        node.is_reporting = name == host
    cluster.nodes[host].gpus = [(f"x/{host}", reading)]
    cluster.run(hours=hours)
    review_if_changed(cluster.harness.runtime.sessions, cluster.harness.now)


def test_an_unchanged_subject_keeps_its_finding_without_the_slow_rules(cluster, rules_run):
    before = findings(cluster)
    only_reports(cluster, "train", ACTIVE, 1)
    assert findings(cluster) == before
    assert ("x/eval", "parked-model") in before
    assert {name for name, rule in rules_run if rule == "parked-model"} == {"x/train"}
    assert ("x/eval", "stalled-job") in rules_run


def test_a_subject_that_goes_back_to_work_is_evaluated_within_the_hour(cluster, rules_run):
    only_reports(cluster, "eval", ACTIVE, 1 / 6)
    assert {name for name, rule in rules_run if rule == "parked-model"} == {"x/eval"}


def test_a_hang_is_found_as_soon_as_on_a_small_fleet(cluster):
    only_reports(cluster, "train", STALLED, 1)
    assert ("x/train", "stalled-job") in findings(cluster)


def test_new_settings_reach_every_subject(cluster):
    before = findings(cluster)["x/eval", "parked-model"].worth.usd
    cluster.harness.sets(SETTINGS + "\nprices: [{discount_percent: 50}]")
    review_if_changed(cluster.harness.runtime.sessions, cluster.harness.now)
    assert findings(cluster)["x/eval", "parked-model"].worth.usd == pytest.approx(before / 2)
    assert len(contents()["subject_review"]) == 3


def test_forget_leaves_no_earlier_outcome(cluster, user):
    assert contents()["subject_review"]
    user.succeeds("forget", "ada")
    assert not contents()["subject_review"]


def test_a_review_gives_way_until_the_answer_is_done(monkeypatch):
    monkeypatch.setattr(answering, "MAX_PAUSE_S", 60)
    answers = answering.AnswersInProgress()
    review = threading.Thread(target=answers.give_way)
    with answers.one_more():
        review.start()
        review.join(0.1)
        assert review.is_alive()
    review.join(30)
    assert not review.is_alive()
