"""Collection from a real Prometheus."""

import base64
import json
import ssl
import time
from datetime import timedelta
from itertools import product
from urllib.parse import parse_qs

import pytest
import trustme
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from pytest import approx

from gpuwaste.clock import DAY, MINUTE, SECOND, from_ms, utc_now
from gpuwaste.settings_file import load_settings
from gpuwaste.store.database import Database, database_url
from gpuwaste.telemetry.sources import prometheus as source
from gpuwaste.telemetry.sources import prometheus_api
from gpuwaste.usage.collection.collector import Collector
from gpuwaste.usage.rollups.host_load import load_of
from tests.support.logs import ACTIVE, H100, IDLE, PARKED, STALLED
from tests.support.net import fetch, wait_until
from tests.support.prometheus import Prometheus, Proxy
from tests.support.routes import as_dcgm, hours_ago, steady
from tests.support.server import Server

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_clock")]

START = hours_ago(30)
EXPORTER = {"namespace": "gpu-operator", "pod": "nvidia-dcgm-exporter-x7k2p", "cluster": "prod"}
TEAMS = "teams: {vision: {match: {namespaces: vision-*}}, speech: {match: {namespaces: speech}}}\n"
RIGHT = {
    "vision": {"active": 90, "stalled": 30, "parked": 60},
    "speech": {"active": 20},
    "unallocated": {"idle": 220},
    "unassigned": {"parked": 120},
}
EMPTY = json.dumps({"status": "success", "data": {"resultType": "vector", "result": []}})


def held(namespace, pod):
    return EXPORTER | {"exported_namespace": namespace, "exported_pod": pod}


def cluster():
    """Two hours of five GPUs. The one that alternates would read as 50% active on average."""
    train = steady([ACTIVE, PARKED] * 120, START, 0, step_s=30)
    yield from as_dcgm(train[:120], **held("vision-a", "web-7d9f8b6c5d-x2k4q"))
    yield from as_dcgm(train[120:], **held("vision-a", "web-7d9f8b6c5d-b9z7w"))
    yield from as_dcgm(steady([ACTIVE] * 30 + [STALLED] * 30, START, 1), **held("vision-b", "db-0"))
    yield from as_dcgm(steady([ACTIVE] * 20 + [IDLE] * 100, START, 2), **held("speech", "a.b+(c"))
    yield from as_dcgm(steady([IDLE] * 120, START, 0), "node-2", **EXPORTER)
    yield from as_dcgm(steady([PARKED] * 120, START, 0), "hpc-1", hpc_job=4711, cluster="slurm")
    for minute in range(120):
        at, exporter = START + minute * 60, {"instance": "10.0.0.1:9100"}
        ended = {"namespace": "speech", "pod": "a.b+(c", "phase": "Succeeded"}
        yield "kube_pod_status_phase", ended, at, int(minute >= 20)
        labels = {"label_node_kubernetes_io_instance_type": "p5.48xlarge"}
        yield "kube_node_labels", {"node": "node-1", **labels}, at, 1
        yield "kube_node_info", {"node": "node-1", "internal_ip": "10.0.0.1"}, at, 1
        yield "kube_node_spec_unschedulable", {"node": "node-2"}, at, 1
        yield "node_cpu_seconds_total", {**exporter, "cpu": 0, "mode": "idle"}, at, minute * 15
        yield "node_memory_MemAvailable_bytes", exporter, at, 40
        yield "node_memory_MemTotal_bytes", exporter, at, 100


@pytest.fixture(scope="module")
def prometheus(needs_prometheus, tmp_path_factory):
    with Prometheus(tmp_path_factory.mktemp("prometheus"), cluster()) as server:
        yield server


@pytest.fixture
def proxy(prometheus, user, monkeypatch):
    monkeypatch.setattr(prometheus_api, "RETRIES", 1)
    own = Proxy(prometheus.url)
    user.sets(settings(own))
    yield own
    own.server.shutdown()


def settings(server, options=""):
    return f'{TEAMS}sources: [{{type: prometheus, url: "{server.url}", {options}}}]'


def test_each_namespace_gets_its_hours_and_a_second_run_changes_nothing(
    user, prometheus, database_url
):
    user.sets(settings(prometheus))
    assert "stored 9 GPU-hours" in user.succeeds("collect", "--since", "3d")
    before = user.report()
    assert user.minutes_by("team") == RIGHT
    assert set(user.minutes_by("workload")) == {
        "vision-a/web",
        "vision-b/db",
        "speech/a.b+(c",
        "job 4711",
        None,
    }
    assert "stored 0 GPU-hours" in user.succeeds("collect", "--since", "3d")
    assert "stored 0 GPU-hours" in user.succeeds("collect")
    assert user.report() | {"coverage": 0} == before | {"coverage": 0}


def test_nodes_give_the_price_the_load_and_what_is_cordoned(user, prometheus):
    user.sets(settings(prometheus))
    user.succeeds("collect")
    why, now = user.reads("why node-1"), user.reads("now")
    assert "p5.48xlarge at $55.04" in why
    assert "Host memory peak 60%" in why
    assert "Host CPU 7" in why
    assert "cordoned" in now
    assert "Free then: 1 H100, on node-1 GPU 2" in user.reads("free")
    assert "This is stale" in user.reads("vision")


def test_a_selector_narrows_and_clusters_can_be_matched(user, prometheus):
    own = settings(prometheus, """selector: 'cluster="slurm"'""")
    user.sets(own.replace("namespaces: speech", "clusters: slurm"))
    user.succeeds("collect")
    assert user.minutes_by("team") == {"speech": {"parked": 120}}


def test_other_exporters_and_renamed_metrics_are_read(user, needs_prometheus, tmp_path):
    def points():
        for at in range(START, START + 600, 60):
            yield "nvidia_smi_gpu_info", {"uuid": "ab", "name": H100, "instance": "box:9835"}, at, 1
            yield "nvidia_smi_utilization_gpu_ratio", {"uuid": "ab", "instance": "box:9835"}, at, 1
            yield "nvidia_smi_power_draw_watts", {"uuid": "ab", "instance": "box:9835"}, at, 125
            yield "my_busy", {"UUID": "GPU-cd"}, at, 0

    with Prometheus(tmp_path / "p", points()) as server:
        user.sets(settings(server, "metric_names: {my_busy: DCGM_FI_DEV_GPU_UTIL}"))
        user.succeeds("collect")
    assert user.minutes_by("host") == {"box": {"stalled": 10}, "GPU-cd": {"idle": 10}}


def test_the_names_and_units_of_dcgm_exporter_4_9_give_the_same_as_the_old_ones(
    user, needs_prometheus, tmp_path
):
    fields = [
        ("DEV_GPU_UTIL", 100, "DEV_GPU_UTIL_RATIO", 1),
        ("DEV_MEM_COPY_UTIL", 25, "DEV_MEMORY_UTIL_RATIO", 0.25),
        ("DEV_FB_USED", 1024, "DEV_FB_USED_BYTES", 2**30),
        ("DEV_FB_TOTAL", 2048, "DEV_FB_CAPACITY_BYTES", 2**31),
        ("DEV_POWER_USAGE", 125, "DEV_BOARD_POWER_WATTS", 125),
        ("DEV_TOTAL_ENERGY_CONSUMPTION", 5000, "DEV_GPU_ENERGY_JOULES_TOTAL", 5),
        ("DEV_SM_CLOCK", 1980, "DEV_SM_CLOCK_HERTZ", 1_980_000_000),
        ("DEV_GPU_TEMP", 41, "DEV_GPU_TEMP_CELSIUS", 41),
        ("PROF_GR_ENGINE_ACTIVE", 0.5, "PROF_GR_ENGINE_UTIL_RATIO", 0.5),
        ("PROF_SM_ACTIVE", 0.4, "PROF_SM_UTIL_RATIO", 0.4),
        ("PROF_PIPE_TENSOR_ACTIVE", 0.3, "PROF_TENSOR_UTIL_RATIO", 0.3),
        ("PROF_DRAM_ACTIVE", 0.2, "PROF_DRAM_UTIL_RATIO", 0.2),
    ]
    points = [
        (f"DCGM_FI_{name}", {"UUID": uuid}, START, value)
        for field in fields
        for uuid, name, value in (("GPU-old", *field[:2]), ("GPU-new", *field[2:]))
    ]
    with Prometheus(tmp_path / "p", points) as server:
        user.sets(settings(server))
        own = source.Prometheus(load_settings().sources[0])
        fetched = own.fetch((START - 60) * SECOND, (START + 60) * SECOND)
    read = {"GPU-old": {}, "GPU-new": {}}
    for samples in fetched.samples:
        for row in samples.rows.drop("time").to_dicts():
            read[samples.series[row.pop("series")].uuid] |= row
    assert len(read["GPU-old"]) == len(fields)
    assert read["GPU-new"] == approx(read["GPU-old"])


def test_chunks_keep_to_the_servers_limit_and_to_our_own(
    user, needs_prometheus, tmp_path, monkeypatch
):
    monkeypatch.setattr(source, "SAMPLES_IN_A_QUERY", 400)
    with Prometheus(tmp_path / "p", cluster(), "--query.max-samples=300") as server:
        user.sets(settings(server))
        user.succeeds("collect", "--since", "33h")
    assert user.minutes_by("team") == RIGHT


def test_the_hours_do_not_depend_on_where_a_backfill_is_cut(
    user, needs_prometheus, tmp_path, monkeypatch
):
    """A cut can leave a chunk only a GPU's last sample, or the end of a hole in its labels."""
    pod, holed = held("vision-a", "web-0"), steady([PARKED] * 12, START, 2, step_s=30)
    points = [
        *as_dcgm(steady([ACTIVE] * 12, START, 0, step_s=30), **pod),
        *as_dcgm(steady([STALLED] * 3, START, 1, step_s=120), **pod),
        *as_dcgm(holed[:4] + holed[8:], **pod),
        *as_dcgm(holed[4:8], **EXPORTER),
    ]
    with Prometheus(tmp_path / "p", points) as server:
        user.sets(settings(server))
        for cut in range(START + 15, START + 750, 30):
            monkeypatch.setenv("GPUWASTE_DATABASE_URL", f"sqlite:///{tmp_path}/{cut}.db")
            now = from_ms(cut * SECOND + DAY + source.Prometheus.lag_ms)
            collector = Collector(Database(database_url()), load_settings(), lambda now=now: now)
            collector.collect((START - 3600) * SECOND, lambda _: None)
            right = {"vision": {"active": 6, "stalled": 6, "parked": 6}}
            assert user.minutes_by("team") == right, f"cut at {cut - START} s"


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        ((500, "oops"), "It answered 500"),
        ((429, "slow down"), "It answered 429"),
        ((401, "expired"), "refused the credentials"),
        ((200, "<html>a login page"), "Check `url`"),
        ((200, EMPTY), "partial"),
        ((200, EMPTY[:-1] + ', "warnings": ["a store is away"]}'), "partial"),
    ],
)
def test_a_fault_leaves_a_gap_that_is_filled_later(user, proxy, reply, said):
    proxy.fault = lambda body: b"POWER_USAGE" in body and b"count_over" not in body and reply
    outcome = user.run("collect", "--since", "3d")
    assert said in outcome.out + outcome.err
    assert user.report()["usd"]["spent"] is None
    proxy.fault = lambda body: None
    user.succeeds("collect")
    assert user.minutes_by("team") == RIGHT


def refusal(status, words):
    return status, json.dumps({"status": "error", "error": words})


@pytest.mark.parametrize(
    ("metric", "reply"),
    [
        ("node_cpu_seconds_total", refusal(403, "not yours")),
        ("node_memory_MemAvailable_bytes", refusal(422, "over the limit of series")),
        ("kube_node_spec_unschedulable", refusal(400, "blocked")),
    ],
)
def test_a_refused_optional_query_is_named_and_the_gpus_are_collected(user, proxy, metric, reply):
    proxy.fault = lambda body: metric.encode() in body and reply
    outcome = user.run("collect", "--since", "3d")
    assert (outcome.code, outcome.err.count("GPUs are collected without")) == (0, 1)
    assert metric in outcome.err
    assert user.minutes_by("team") == RIGHT
    assert sum("/label/" in path for _, path, *_ in proxy.requests) == 3  # no range was shortened


@pytest.mark.parametrize("metric", ["kube_pod_status_phase", "kube_node_labels"])
def test_a_refused_query_that_stored_time_depends_on_fails_the_source(user, proxy, metric):
    proxy.fault = lambda body: metric.encode() in body and refusal(400, "blocked")
    assert metric in user.fails("collect", "--since", "3d")
    assert user.minutes() == {}


def test_an_optional_query_that_is_only_too_long_is_asked_in_shorter_ranges(user, proxy):
    def fault(body):
        times = {
            key: int(own[0]) for key, own in parse_qs(body).items() if key in (b"start", b"end")
        }
        return times and times[b"end"] - times[b"start"] > 8 * 3600 and refusal(422, "too large")

    proxy.fault = fault
    assert "without" not in user.run("collect", "--since", "33h").err
    assert "Host memory peak 60%" in user.reads("why node-1")


def test_many_hosts_or_inference_servers_shorten_a_fetch_as_many_gpus_do(
    user, needs_prometheus, tmp_path, monkeypatch
):
    monkeypatch.setattr(source, "SAMPLES_IN_A_QUERY", 2000)
    points = list(as_dcgm(steady([PARKED] * 240, START), "h0"))
    for number, minute in product(range(50), range(120)):
        host, at = {"instance": f"h{number}:9100"}, START + minute * 60
        points += [
            ("node_memory_MemAvailable_bytes", host, at, 40),
            ("node_memory_MemTotal_bytes", host, at, 100),
            ("vllm:num_requests_running", {"pod": f"p{number}"}, at + 7200, 1),
        ]
    sizes = []
    with Prometheus(tmp_path / "p", points) as server:

        def measure(body):
            if b"MemAvailable" in body or body.startswith(b"query=vllm"):
                sizes.append(sum(len(each["values"]) for each in results(server, body)))

        proxy = Proxy(server.url)
        proxy.fault = measure
        user.sets(settings(proxy))
        user.succeeds("collect", "--since", "33h")
    assert 1000 < max(sizes) <= 3000  # of 6,000
    assert user.minutes() == {"parked": 240}
    with Database(database_url()).read() as db:
        load = load_of(db, [f"h{n}" for n in range(50)], START * SECOND, (START + 7200) * SECOND)
    assert load.memory.sum() == 50 * 120


def results(server, body):
    path = "query_range" if b"step=" in body else "query"
    return json.loads(fetch(f"{server.url}/api/v1/{path}", body)[1])["data"]["result"]


class Schedule:
    """A server's collection, on a clock of its own, through a proxy that can hide power series."""

    def __init__(self, user, server, now_s):
        self.now, self.hides, self.proxy = from_ms(now_s * SECOND), None, Proxy(server.url)
        self._server, self.proxy.fault = server, self._reply
        user.sets(settings(self.proxy))
        self._collector = Collector(Database(database_url()), load_settings(), lambda: self.now)
        self._collector.collect((now_s - 3600) * SECOND, lambda _: None)

    def _reply(self, body):
        if self.hides and b"POWER_USAGE" in body:
            kept = [each for each in results(self._server, body) if not self.hides(each["metric"])]
            return 200, json.dumps({"status": "success", "data": {"result": kept}})
        return None

    def after(self, minutes):
        """Returns the minutes whose reply was partial."""
        self.now += timedelta(minutes=minutes)
        return sum(each.partial_ms for each in self._collector.collect_due(bool)) / MINUTE


@pytest.fixture(scope="module")
def stalling(needs_prometheus, tmp_path_factory):
    """Two hosts' GPUs, which stall for eight hours. The second changes its pod after one."""
    first, second = (steady([STALLED] * 480, START, gpu) for gpu in range(2))
    points = [
        *as_dcgm(first, **held("speech", "a")),
        *as_dcgm(second[:60], "node-2", **held("speech", "b")),
        *as_dcgm(second[60:], "node-2", **held("speech", "c")),
    ]
    with Prometheus(tmp_path_factory.mktemp("stalling"), points) as server:
        yield server


@pytest.mark.parametrize(
    ("stored_s", "hides", "meanwhile"),
    [
        (0, lambda labels: labels.get("gpu") == "1", 480),
        (0, lambda labels: labels.get("exported_pod") == "b", 480),
        (1800, lambda labels: True, 60),
    ],
    ids=["a new GPU's", "one pod's", "all, and their count"],
)
def test_time_whose_power_is_silently_missing_is_asked_for_again(
    user, stalling, stored_s, hides, meanwhile
):
    schedule = Schedule(user, stalling, START + stored_s)
    schedule.hides = hides
    assert schedule.after(500)
    assert user.minutes() == {"stalled": meanwhile}
    schedule.hides = None
    assert not schedule.after(30)
    assert user.minutes() == {"stalled": 960}


def test_a_gpu_whose_power_is_gone_for_good_is_waited_for_three_times_and_then_no_more(
    user, stalling, database_url
):
    schedule = Schedule(user, stalling, START + 1800)
    schedule.hides = lambda labels: labels.get("gpu") == "1"
    assert all(schedule.after(minutes) for minutes in (10, 5, 20))
    schedule.after(80)
    schedule.after(80)
    assert [schedule.after(minutes) for minutes in (80, 300)] == [0, 0]
    assert user.minutes() == {"stalled": 480 + 30, "active": 450}


def test_a_model_with_no_power_a_blank_reading_and_a_gpu_that_left_are_not_asked_for_again(
    user, needs_prometheus, tmp_path
):
    blank = steady([ACTIVE] * 120, START, 0)
    points = [
        *(p for p in as_dcgm(blank) if "POWER" not in p[0] or p[2] != START + 3600),
        *as_dcgm(steady([ACTIVE] * 40, START, 1)),
        *(p for p in as_dcgm(blank, "vm", modelName="GRID A100-4C") if "POWER" not in p[0]),
    ]
    with Prometheus(tmp_path / "p", points) as server:
        schedule = Schedule(user, server, START + 1800)
        assert user.minutes() == {"active": 90}
        assert [schedule.after(45), schedule.after(45)] == [0, 0]
    assert user.minutes() == {"active": 280}


def test_a_fleet_with_no_power_is_stored_at_once(user, stalling):
    schedule = Schedule(user, stalling, START)
    schedule.hides = lambda labels: True
    assert [schedule.after(240), schedule.after(260)] == [0, 0]
    assert user.minutes() == {"active": 960}


def test_a_timeout_and_an_empty_reply_are_asked_for_again(user, proxy):
    user.sets(settings(proxy, "timeout: 50ms"))
    proxy.fault = lambda body: time.sleep(0.3) or (200, EMPTY)
    assert "no answer" in user.fails("collect", "--since", "3d")
    user.sets(settings(proxy))
    proxy.fault = lambda body: (200, EMPTY)
    assert "no GPU samples" in user.succeeds("collect")
    proxy.fault = lambda body: None
    user.succeeds("collect")
    assert user.minutes_by("team") == RIGHT


def test_on_a_schedule_an_empty_time_waits_its_turn_and_the_cursor_moves_on(user, proxy):
    now = [utc_now()]
    collector = Collector(Database(database_url()), load_settings(), lambda: now[0])

    def after(minutes):
        now[0] += timedelta(minutes=minutes)
        return [outcome.stored_hours for outcome in collector.collect_due(lambda: False)]

    proxy.fault = lambda body: (200, EMPTY)
    assert after(0) == [0]
    proxy.fault = lambda body: None
    assert [after(0.5), after(1), after(5), after(30)] == [[], [0], [approx(9)], [0]]


def test_serve_collects_and_a_failing_source_stops_no_other_and_catches_up(
    user, prometheus, proxy, slack
):
    proxy.fault = lambda body: (403, "no")
    user.sets(f"""{TEAMS}sources:
  - {{type: prometheus, url: "{proxy.url}", selector: 'cluster="prod"', every: 1s}}
  - {{type: prometheus, url: "{prometheus.url}", selector: 'cluster="slurm"'}}
""")
    with Server(slack) as server:
        wait_until(lambda: user.minutes() == {"parked": 120}, "the source that works")
        assert "Collection from 1 source is failing" in user.reads("all")
        proxy.fault = lambda body: None
        wait_until(lambda: user.minutes_by("team") == RIGHT, "the other to catch up")
        wait_until(lambda: "is failing" not in user.reads("all"), "the warning to go")
        assert server.log.count("refused the credentials") == 1


def test_bearer_basic_and_extra_headers_come_from_outside_and_are_never_shown(
    user, proxy, monkeypatch
):
    monkeypatch.setenv("PROM_TOKEN", "hunter2")
    user.saves("hunter2\n", "password")
    user.sets(settings(proxy, "bearer_token: {env: PROM_TOKEN}, headers: {X-Scope-OrgID: ml}"))
    proxy.fault = lambda body: (400, '{"status": "error", "error": "bad token hunter2"}')
    assert "bad token …" in user.fails("collect")
    user.sets(settings(proxy, "username: bot, password: {file: password}"))
    assert "hunter2" not in user.fails("collect")
    first, second = (request[2] for request in proxy.requests)
    assert (first["Authorization"], first["X-Scope-OrgID"]) == ("Bearer hunter2", "ml")
    assert second["Authorization"] == "Basic " + base64.b64encode(b"bot:hunter2").decode()
    for written in ("bearer_token: hunter2", 'url: "http://bot:hunter2@127.0.0.1:1"'):
        user.sets(f"sources: [{{type: prometheus, {written}}}]")
        assert "hunter2" not in user.fails("collect")


def test_sigv4_signs_the_request_that_is_sent(user, proxy):
    user.sets(settings(proxy, "sigv4: {region: eu-west-1}"))
    user.succeeds("collect", "--since", "3d")
    assert {request[0] for request in proxy.requests} == {"GET", "POST"}
    for method, path, headers, body in proxy.requests:
        stamp = headers["X-Amz-Date"]
        request = AWSRequest(method, proxy.url + path, {"X-Amz-Date": stamp}, body)
        request.context["timestamp"] = stamp
        auth = SigV4Auth(Credentials("testing", "testing"), "aps", "eu-west-1")
        signature = auth.signature(
            auth.string_to_sign(request, auth.canonical_request(request)), request
        )
        assert headers["Authorization"].endswith(f"Signature={signature}")


def test_a_private_certificate_needs_its_ca_file(user, prometheus):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    proxy = Proxy(prometheus.url, tls)
    user.sets(settings(proxy))
    assert "Set `ca_file`" in user.fails("collect")
    user.sets(settings(proxy, "ca_file: ca.pem"))
    assert "stored 9 GPU-hours" in user.succeeds("collect")
