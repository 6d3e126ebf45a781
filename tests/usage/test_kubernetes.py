"""Who holds each GPU in a Kubernetes cluster, read from a real Prometheus."""

import json
import shutil
from datetime import timedelta
from itertools import chain
from urllib.parse import unquote_plus

import pytest
from pytest import approx

from gpuwaste.clock import from_ms
from tests.support import kube_metrics
from tests.support.fleet import commands, said
from tests.support.kube_metrics import DAY, EMPTY, HOUR, HUNG, LIGHT, PARKED, WORKING, KubeMetrics
from tests.support.prometheus import Prometheus, Proxy, VictoriaMetrics
from tests.support.user import missing

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("needs_prometheus")]

OWNED = "prices: [{gpu_model: H100 SXM, usd_per_gpu_hour: 2, kind: owned}]\n"
LWS = {"leaderworkerset_sigs_k8s_io_name": "llm"}


@pytest.fixture
def collect(user, tmp_path):
    """Collects some clusters from one Prometheus, and returns the findings."""

    def collected(*clusters, settings=OWNED):
        points = chain.from_iterable(cluster.points() for cluster in clusters)
        with Prometheus(tmp_path / "prometheus", points) as server:
            user.sets(f"sources: [{{type: prometheus, url: '{server.url}'}}]\n{settings}")
            user.succeeds("collect", "--since", f"{clusters[0].length // 60 + 10}m")
            collected.doctor = user.run("doctor").out
        return json.loads(user.succeeds("findings", "--json"))

    return collected


def hours_by(user, key):
    return {name: round(sum(m.values()) / 60) for name, m in user.minutes_by(key).items()}


def test_a_working_cronjob_is_told_to_move_its_download(collect):
    cluster = KubeMetrics(days=1.1, step=60).node("n1")
    for hour in range(1, 27):
        job = f"embed-{29_000_000 + hour}"
        cluster.pod(
            f"ml/{job}-x2k4b",
            "n1",
            lambda age: EMPTY if age < 50 * 60 else WORKING,
            [("Job", job), ("CronJob", "embed")],
            since=hour * HOUR,
            until=hour * HOUR - 52 * 60,
        )
    (found,) = (each for each in collect(cluster) if each["subject"] == "ml/embed")
    assert (found["rule"], found["workload_kind"]) == ("idle-in-runs", "CronJob")
    assert found["action"].startswith("Move the download")
    assert commands(found) == []
    assert found["wasted_usd_so_far"] == approx(26 * 50 / 60 * 2, rel=0.01)


def test_one_name_in_two_clusters_is_two_workloads(user, collect):
    staging = KubeMetrics(days=2, cluster="staging").node("s1")
    staging.deployment("ml/api", ["s1"], PARKED)
    prod = KubeMetrics(days=2).node("p1")
    prod.deployment("ml/api", ["p1"], WORKING)
    settings = OWNED + "kube_contexts: {staging: gke_acme_staging}"
    (found,) = collect(staging, prod, settings=settings)
    assert (found["subject"], found["cluster"]) == ("ml/api", "staging")
    scale = "kubectl --context gke_acme_staging -n ml scale deployment/api --replicas="
    assert found["snippet"] == f"{scale}0\n# To undo it: {scale}1"
    rows = user.report("--by", "workload")["rows"]
    assert [(r["workload"], r["cluster"], round(r["usd"]["wasted"])) for r in rows] == [
        ("ml/api", "prod", 0),
        ("ml/api", "staging", 96),
    ]
    assert "ml/api in staging" in user.reads("all")
    assert "wasted $96.00 of $96.00" in user.reads("why api in staging")
    assert hours_by(user, "cluster") == {"prod": 48, "staging": 48}
    assert hours_by(user, "namespace") == {"ml": 96}
    assert hours_by(user, "gpu_model") == {"H100 SXM": 96}


def test_each_cluster_needs_its_own_replicas(collect):
    clusters = [KubeMetrics(days=7.1, cluster=name) for name in ("east", "west")]
    for cluster in clusters:
        nodes = [f"{cluster.cluster}{n}" for n in "12"]
        cluster.node(nodes[0]).node(nodes[1])
        is_east = cluster.cluster == "east"
        # Each is busy at its own time in the hour, and then needs both of its replicas.
        cluster.deployment(
            "ml/api",
            nodes,
            lambda age, at=0 if is_east else 2: (
                (60, 30, 30_000, 400) if age % HOUR // 900 == at else (2, 1, 30_000, 125)
            ),
        )
    assert not [found for found in collect(*clusters) if "replica" in found["action"]]


@pytest.mark.parametrize("labels", [LWS, None], ids=["by its label", "by its owners"])
def test_a_leader_worker_set_is_one_workload_scaled_by_groups(user, collect, labels):
    cluster = KubeMetrics(days=7.1)

    def by_day(age):
        return (
            WORKING if 8 <= (kube_metrics.END - cluster.length + age) // HOUR % 24 < 18 else PARKED
        )

    for group in "012":
        cluster.node(f"a{group}").node(f"b{group}")
        cluster.pod(f"ml/llm-{group}", f"a{group}", by_day, [("StatefulSet", "llm")], labels)
        cluster.pod(
            f"ml/llm-{group}-1", f"b{group}", by_day, [("StatefulSet", f"llm-{group}")], labels
        )
    (found,) = collect(cluster)
    assert list(hours_by(user, "workload")) == ["ml/llm"]
    assert (found["rule"], found["workload_kind"]) == ("off-hours", "LeaderWorkerSet")
    _, night, morning = commands(found)
    patch = "kubectl --context prod -n ml patch leaderworkerset/llm --type merge -p "
    assert night == f"""0 18 * * * {patch}'{{"spec": {{"replicas": 2}}}}'"""
    assert morning == f"""0 8 * * * {patch}'{{"spec": {{"replicas": 3}}}}'"""


def test_kserve_pods_with_cut_names_are_one_service(user, collect):
    cluster, name = KubeMetrics(days=2), "sentiment-classifier-multilingual-large"
    deployment = f"{name}-predictor-00001-deployment"
    for number, ending in enumerate(("b2c4d", "x7k2p")):
        owners = [("ReplicaSet", f"{deployment}-7d9c5b6f4d"), ("Deployment", deployment)]
        labels = {"serving_kserve_io_inferenceservice": name}
        cluster.node(f"n{number}")
        cluster.pod(f"ml/{deployment[:58]}{ending}", f"n{number}", PARKED, owners, labels)
    (found,) = collect(cluster)
    assert hours_by(user, "workload") == {f"ml/{name}": 96}
    assert f"annotate inferenceservice/{name} " in commands(found)[0]


def test_a_hung_job_of_any_operator_is_one_finding_of_its_real_kind(collect):
    cluster = KubeMetrics(days=0.25, step=60)
    jobs = {
        ("PyTorchJob", "bert"): ("bert-master-0", "bert-worker-0"),
        ("RayCluster", "tune"): ("tune-head-b2c4d", "tune-gpu-worker-x7k2p"),
        ("Job", "mpi"): ("mpi-master-0", "mpi-worker-0"),
    }
    for owner, pods in jobs.items():
        for pod in pods:
            cluster.node(pod).pod(
                f"ml/{pod}", pod, lambda age: HUNG if age > 3 * HOUR else WORKING, [owner]
            )
    # Volcano's Jobs are not Kubernetes' own, so kube-state-metrics has no series for them.
    cluster._points = [point for point in cluster._points if point[0] != "kube_job_owner"]
    found = {(each["rule"], each["subject"], each["workload_kind"]) for each in collect(cluster)}
    assert found == {("stalled-job", f"ml/{name}", kind) for kind, name in jobs}


@pytest.mark.parametrize("is_labelled", [True, False])
def test_the_runs_of_a_workflow_are_one_finding(collect, is_labelled):
    cluster = KubeMetrics(days=2, step=60).node("n1")
    for run in range(1, 9):
        name = f"score-{1_797_000_000 + run}"
        cluster.pod(
            f"ml/{name}-main-{3_141_592_653 - run}",
            "n1",
            lambda age: PARKED if age >= 10 * 60 else WORKING,
            [("Workflow", name)],
            {"workflows_argoproj_io_cron_workflow": "score"} if is_labelled else None,
            since=run * 6 * HOUR,
            until=run * 6 * HOUR - 70 * 60,
        )
    (found,) = (each for each in collect(cluster) if each["subject"].startswith("ml/"))
    assert (found["rule"], found["subject"]) == ("idle-in-runs", "ml/score")
    assert "In 8 runs, its GPUs did nothing for 86%" in said(found)
    assert found["action"].startswith("Move the upload")


def test_a_reused_node_name_keeps_each_machines_price(user, collect):
    cluster = KubeMetrics(days=4.1)
    first = {"since": 4 * DAY, "until": 3 * DAY}
    cluster.node("ip-10-0-0-7", 1, "g5.xlarge", "NVIDIA A10G", instance="i-0a", **first)
    cluster.pod("ml/notebook", "ip-10-0-0-7", PARKED, **first)
    cluster.node("ip-10-0-0-7", 1, "p5.4xlarge", instance="i-0b", since=2 * HOUR)
    collect(cluster, settings="")
    spent = {r["workload"]: r["usd"]["spent"] for r in user.report("--by", "workload")["rows"]}
    assert spent["ml/notebook"] == approx(24 * 1.006, rel=0.01)


def queued(gpus):
    cluster = KubeMetrics(days=3.1)
    for node in ("n1", "n2"):
        cluster.node(node, 4, labels={"karpenter_sh_nodepool": "h100"})
    cluster.pod("nlp/big-x2k4b", None, None, [("Job", "big")], gpus=range(gpus), since=3 * DAY)
    return cluster


def test_prepaid_gpus_beside_a_queue_say_who_waits_and_why(user, collect):
    (found,) = collect(queued(8))
    assert (found["rule"], found["subject"]) == ("idle-while-queued", "pool h100")
    assert "nlp/big in prod has waited 3 days for 8 GPUs" in found["problem"]
    assert "8 GPUs on one node, and none has over 4 empty" in found["action"]
    assert commands(found) == ["kubectl --context prod -n nlp describe pod/big-x2k4b"]
    assert found["wasted_usd_so_far"] == approx(8 * 72 * 2, rel=0.01)
    assert "nlp/big in prod has waited 3 days" in user.reads("now all")


def test_a_taint_and_a_large_request_are_reasons_not_to_fit(collect):
    cluster = queued(2)
    pod = {"namespace": "nlp", "pod": "big-x2k4b", "container": "main", "node": ""}
    cluster.series("kube_pod_container_resource_requests", pod | {"resource": "cpu"}, 128)
    for node in ("n1", "n2"):
        cluster.series("kube_node_status_allocatable", {"node": node, "resource": "cpu"}, 96)
        taint = {"key": "team", "value": "vision", "effect": "NoSchedule"}
        cluster.series("kube_node_spec_taint", {"node": node, **taint})
    (found,) = collect(cluster)
    assert "128 CPUs, and the empty nodes have 96" in said(found)
    assert "the taint team=vision" in said(found)


def test_a_cordon_is_a_reason_not_to_fit(collect):
    cluster = queued(2)
    for node in ("n1", "n2"):
        cluster.series("kube_node_spec_unschedulable", {"node": node})
    (found,) = collect(cluster)
    assert "The empty nodes are cordoned or drained." in said(found)


def test_a_wait_for_another_model_or_cluster_keeps_no_gpu(collect):
    cluster, other = queued(2), KubeMetrics(days=3.1, cluster="other").node("o1")
    selector = {"nodeselector_nvidia_com_gpu_product": "NVIDIA-L4"}
    cluster.series("kube_pod_nodeselectors", {"namespace": "nlp", "pod": "big-x2k4b", **selector})
    other.deployment("ml/api", ["o1"], WORKING)
    other.pod("nlp/far-x2k4b", None, None, [("Job", "far")])
    assert [found["rule"] for found in collect(cluster, other)] == ["idle-gpu"]


def test_requests_name_the_holder_where_the_exporter_does_not(user, collect):
    cluster = KubeMetrics(days=2)
    for node in ("one", "alike", "unlike"):
        cluster.node(node, 2)
    cluster.pod("a/solo", "one", PARKED, gpus=[1], is_named=False)
    for name, node, index, work in [
        ("b/first", "alike", 0, EMPTY),
        ("c/second", "alike", 1, EMPTY),
        ("d/busy", "unlike", 0, WORKING),
        ("e/parked", "unlike", 1, PARKED),
    ]:
        cluster.pod(name, node, work, gpus=[index], is_named=False)
    cluster.pod("kube-system/overprovisioning-x2k4b", "one", EMPTY, is_named=False)
    found = {each["subject"] for each in collect(cluster)}
    hours = {
        name: {state: round(minutes / 60) for state, minutes in states.items()}
        for name, states in user.minutes_by("workload").items()
    }
    assert hours == {
        "a/solo": {"parked": 48},
        "b/first": {"idle": 48},
        "c/second": {"idle": 48},
        None: {"idle": 48, "active": 48, "parked": 48},
    }
    assert found >= {"a/solo", "b/first", "c/second"}


def test_labels_name_teams_people_and_standby(user, collect):
    cluster = KubeMetrics(days=2).node("n1", 3)
    cluster.series("kube_namespace_labels", {"namespace": "x", "label_cost_center": "42"})
    cluster.pod("x/a", "n1", WORKING, gpus=[0])
    cluster.pod("y/b", "n1", WORKING, labels={"team": "speech", "user": "ada"}, gpus=[1])
    cluster.pod("x/failover", "n1", PARKED, labels={"gpuwaste_standby": "true"}, gpus=[2])
    found = collect(
        cluster, settings=OWNED + "teams: {vision: {match: {tags: {cost-center: '42'}}}}"
    )
    assert hours_by(user, "team") == {"vision": 96, "speech": 48}
    assert hours_by(user, "user") == {"ada": 48, None: 96}
    assert user.minutes("vision")["standby"] == approx(48 * 60, rel=0.01)
    assert "x/failover" not in {each["subject"] for each in found}


def test_an_autoscaler_has_its_own_minimum_lowered(collect):
    cluster = KubeMetrics(days=7.1).node("n1").node("n2").node("n3")
    cluster.deployment("ml/api", ["n1", "n2", "n3"], lambda age: PARKED if age % HOUR else LIGHT)
    scaler = {"namespace": "ml", "horizontalpodautoscaler": "api-hpa"}
    target = {"scaletargetref_kind": "Deployment", "scaletargetref_name": "api"}
    cluster.series("kube_horizontalpodautoscaler_info", scaler | target)
    cluster.series("kube_horizontalpodautoscaler_spec_min_replicas", scaler, 3)
    (found,) = collect(cluster)
    assert commands(found) == [
        "kubectl --context prod -n ml patch horizontalpodautoscaler/api-hpa --type merge "
        """-p '{"spec": {"minReplicas": 2}}'"""
    ]


def test_without_kube_state_metrics_owners_are_guesses_and_doctor_says_so(user, collect):
    cluster = KubeMetrics(days=2, cluster=None).node("n1")
    cluster.deployment("ml/api", ["n1"], PARKED)
    cluster._points = []
    (found,) = collect(cluster)
    assert (found["subject"], found["workload_kind"]) == ("ml/api", None)
    assert [line.split()[3] for line in commands(found)] == ["get"]
    assert "guessed" in user.report()["caveats"]
    for words in ("Run kube-state-metrics", "has no name", "karpenter.sh/capacity-type", "pods=["):
        assert words in collect.doctor
    assert collect.doctor.count("--metric-labels-allowlist") == 1


def test_init_names_the_clusters(user, tmp_path):
    labelled, plain = (KubeMetrics(days=0.1, cluster=name).node("n1") for name in ("prod", None))
    for cluster in (labelled, plain):
        cluster.deployment("ml/api", ["n1"], PARKED)
    with (
        Prometheus(tmp_path / "a", labelled.points()) as first,
        Prometheus(tmp_path / "b", plain.points()) as second,
    ):
        user.succeeds("init", "--prometheus", first.url, "--prometheus", f"lab={second.url}")
        user.succeeds("collect", "--since", "3h")
    assert '"lab": "lab"\n  "prod": "prod"' in (tmp_path / "gpuwaste.yaml").read_text()
    assert list(hours_by(user, "cluster")) == ["lab", "prod"]


def many_long_names():
    cluster = KubeMetrics(days=0.01, step=60)
    for number in range(300):
        name = f"a-deployment-with-a-name-that-is-really-rather-long-{number:03}"
        cluster.node(f"n{number}").deployment(f"ml/{name}", [f"n{number}"], PARKED)
    return cluster


def test_victoria_metrics_is_asked_about_many_pods_in_short_queries(
    user, tmp_path, monkeypatch, real_clock
):
    if not shutil.which("victoria-metrics"):
        missing("VictoriaMetrics (apt install victoria-metrics)")
    # It refuses samples from the future, whatever the tests' date is.
    monkeypatch.setattr(kube_metrics, "END", int((user.clock() - timedelta(hours=1)).timestamp()))
    user.now = from_ms(kube_metrics.END * 1000)
    cluster = many_long_names()
    cluster.pod("nlp/big-x2k4b", None, None, [("Job", "big")])
    with VictoriaMetrics(tmp_path / "victoria", cluster.points()) as server:
        user.sets(f"sources: [{{type: prometheus, url: '{server.url}'}}]")
        user.succeeds("collect", "--since", "1h")
    assert len(user.minutes_by("workload")) == 300
    assert "guessed" not in user.report()["caveats"]
    assert "nlp/big in prod has waited" in user.reads("now all")


def test_no_query_has_the_pattern_for_names_that_google_refuses(user, tmp_path):
    cluster = KubeMetrics(days=0.1).node("n1")
    cluster.deployment("ml/api", ["n1"], PARKED)
    with Prometheus(tmp_path / "prometheus", cluster.points()) as server:
        proxy = Proxy(server.url)
        selector = """selector: 'modelName="NVIDIA H100 80GB HBM3"'"""
        user.sets(f"sources: [{{type: prometheus, url: '{proxy.url}', {selector}}}]")
        user.succeeds("collect", "--since", "3h")
    assert list(user.minutes_by("workload")) == ["ml/api"]
    for _, path, _, body in proxy.requests:
        assert "__name__=~" not in unquote_plus(path + body.decode())
        assert "+" not in path  # which SigV4 would sign as a plus, where a server reads a space


def test_a_node_that_no_exporter_reports_is_a_blind_spot_until_it_is_gone(user, collect):
    cluster = KubeMetrics(days=0.5).node("fine", instance_type="p5.4xlarge")
    cluster.node("dead", 0, "g5.12xlarge").node("cpu", 0, "m5.large")
    cluster.node("removed", 0, "g5.12xlarge", until=HOUR)
    collect(cluster, settings="")
    (spot,) = user.report()["blind_spots"]
    assert (spot["instance_id"], spot["usd_per_hour"]) == ("dead", approx(5.672))


@pytest.mark.parametrize(
    ("labels", "purchase"),
    [
        ({"cloud_google_com_gke_preemptible": "true"}, "spot"),
        ({"kubernetes_azure_com_priority": "spot"}, "spot"),
        ({"eks_amazonaws_com_capacityType": "CAPACITY_BLOCK"}, "capacity-block"),
        ({"karpenter_sh_capacity_type": "reserved"}, "committed"),
    ],
)
def test_a_nodes_labels_give_its_purchase_option(user, collect, labels, purchase):
    collect(
        KubeMetrics(days=0.1).node("n1", instance_type="a3-highgpu-1g", labels=labels), settings=""
    )
    assert list(user.minutes_by("purchase")) == [purchase]
