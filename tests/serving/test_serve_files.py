"""The deployment files agree with the settings, with the server's protos and with each other."""

import json
import re
from pathlib import PurePosixPath

import pytest
import yaml
from google.protobuf import text_format
from tensorflow.core.protobuf.config_pb2 import ConfigProto
from tensorflow_serving.config.model_server_config_pb2 import ModelServerConfig

from nmt_export.server_settings import INTRA_OP_THREADS, inter_op_threads
from nmt_serving.endpoint import DEFAULT_MODEL, GRPC_PORT, REST_PORT, model_path
from nmt_serving.server_command import IMAGE, MONITORING_CONFIG, tuning_flags
from support.tools import SERVING


def read(name):
    return (SERVING / name).read_text()


def instructions(keyword):
    return re.findall(rf"^{keyword} (.*)", read("Dockerfile").replace("\\\n", ""), re.MULTILINE)


IMAGE_FLAGS = json.loads(*instructions("ENTRYPOINT"))[1:]
COMPOSE = yaml.safe_load(read("compose.yaml"))["services"]
KUBERNETES = {item["kind"]: item for item in yaml.safe_load_all(read("kubernetes.yaml"))}
POD = KUBERNETES["Deployment"]["spec"]["template"]
(CONTAINER,) = POD["spec"]["containers"]


def test_the_image_is_the_one_that_serve_starts_and_ci_imitates():
    assert instructions("FROM") == [IMAGE]
    release = IMAGE.partition(":")[2].rpartition(".")[0]
    assert f'"tensorflow=={release}.*" "tensorflow-text=={release}.*"' in read("../.ci/run")


@pytest.mark.parametrize("cores", [2, 16])
def test_the_image_has_our_settings_on_any_machine(cores):
    automatic = f"--tensorflow_inter_op_parallelism={cores}"
    assert set(tuning_flags(cores)) <= {*IMAGE_FLAGS, automatic}


def test_the_image_holds_the_files_that_its_flags_name():
    *sources, folder = instructions("COPY")[0].split()
    assert all((SERVING / source).is_file() for source in sources)
    named = {flag.partition("=")[2] for flag in IMAGE_FLAGS if "_file=" in flag}
    assert named == {folder + PurePosixPath(source).name for source in sources}


def test_the_model_configuration_parses_and_points_at_the_bundles():
    parsed = text_format.Parse(read("config/models.config"), ModelServerConfig())
    (model,) = parsed.model_config_list.config
    assert (model.name, model.model_platform) == (DEFAULT_MODEL, "tensorflow")
    assert instructions("COPY")[1].endswith(f" {model.base_path}/")
    assert COMPOSE["nmt"]["volumes"][0]["target"] == model.base_path


def test_compose_publishes_the_images_ports_on_this_host_only():
    assert {f"--port={GRPC_PORT}", f"--rest_api_port={REST_PORT}"} < set(IMAGE_FLAGS)
    assert COMPOSE["nmt"]["ports"] == [f"127.0.0.1:{p}:{p}" for p in (GRPC_PORT, REST_PORT)]
    assert all(port.startswith("127.0.0.1:") for port in COMPOSE["prometheus"]["ports"])


def test_prometheus_looks_where_the_server_publishes():
    path = re.search(r'path: "(.*)"', MONITORING_CONFIG.read_text())[1]
    (job,) = yaml.safe_load(read("config/prometheus.yml"))["scrape_configs"]
    assert job["metrics_path"] == POD["metadata"]["annotations"]["prometheus.io/path"] == path
    assert job["static_configs"] == [{"targets": [f"nmt:{REST_PORT}"]}]


def test_a_pods_threads_fit_its_cores():
    cores = CONTAINER["resources"]["requests"]["cpu"]
    assert f"--tensorflow_inter_op_parallelism={inter_op_threads(cores)}" in CONTAINER["args"]


def test_the_kubernetes_objects_find_each_other():
    ports = {port["name"]: port["containerPort"] for port in CONTAINER["ports"]}
    assert ports == {"grpc": GRPC_PORT, "rest": REST_PORT}
    probe = CONTAINER["readinessProbe"]["httpGet"]
    assert probe == {"path": f"{model_path(DEFAULT_MODEL)}/metadata", "port": "rest"}
    service, deployment = KUBERNETES["Service"]["spec"], KUBERNETES["Deployment"]
    assert {port["targetPort"]: port["port"] for port in service["ports"]} == ports
    selected = deployment["spec"]["selector"]["matchLabels"]
    assert service["selector"] == selected == POD["metadata"]["labels"]
    scaled = KUBERNETES["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]
    assert scaled["name"] == deployment["metadata"]["name"]


@pytest.mark.parametrize("source", ["c/translate.c", "go/main.go"])
def test_examples_in_process_use_our_threads(source):
    listed = re.search(r"config.*\{(0x.*)\}", read(f"examples/{source}"))[1]
    config = ConfigProto.FromString(bytes(int(byte, 0) for byte in listed.split(",")))
    assert config == ConfigProto(intra_op_parallelism_threads=INTRA_OP_THREADS)
