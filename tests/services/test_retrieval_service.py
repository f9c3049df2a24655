import httpx
import pytest

from shared.errors import ServiceError
from tests.harness import Socrates, new_amines, wait_until
from tests.servers import free_port, redis_server
from tests.services.observing import get, newest_campaign, wait_for_http
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel
from worker.retrieval.service import LARGEST_REQUEST
from worker.retrieval.sources import InProcessRetrieval, RetrievalClient

TOKEN = "a-token-for-tests"


@pytest.fixture(scope="module")
def service(tmp_path_factory, used_home):
    socrates, port = Socrates(tmp_path_factory.mktemp("retrieval"), used_home), free_port()
    socrates.start("retrieval", "--port", port, SOCRATES_RETRIEVAL_TOKEN=TOKEN)
    socrates.url, socrates.port = f"http://127.0.0.1:{port}", port
    ((socrates.snapshot,),) = socrates.query("SELECT snapshot FROM libraries WHERE property = 'logp'")
    try:
        wait_for_http(f"{socrates.url}/health")
        yield socrates
    finally:
        socrates.close()


def post(service, **request):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return httpx.post(f"{service.url}/evidence", headers=headers, trust_env=False, timeout=60, **request)


def test_it_gives_the_evidence_of_in_process_retrieval(service):
    queries = [("NCCO",), ("CCCCCCCCN", "CCCCCCCN"), ("C[C@H](N)c1cc[nH]c1",), *zip(new_amines(30))]
    hidden = tuple(family for (family,) in service.query("SELECT family FROM cases WHERE smiles = 'NCCO'"))
    client = RetrievalClient(service.url, TOKEN)
    with service.database() as database:
        for families, sees_itself in (((), True), (hidden, False)):
            found = client.retrieve(service.snapshot, families, queries)
            assert found == InProcessRetrieval(database).retrieve(service.snapshot, families, queries)
            assert (found[0].cases[0][0].smiles == "NCCO") == sees_itself and found[1].pairs


def test_evidence_needs_the_token_and_health_does_not(service):
    assert get(f"{service.url}/health").status_code == 200
    for token in (None, "another"):
        with pytest.raises(ServiceError, match="refuses SOCRATES_RETRIEVAL_TOKEN"):
            RetrievalClient(service.url, token).retrieve(service.snapshot, (), [("NCCO",)])
    doctor = service("doctor", code=1, SOCRATES_RETRIEVAL_URL=service.url, SOCRATES_RETRIEVAL_TOKEN="another")
    assert "refuses the token" in doctor.out


@pytest.mark.parametrize(
    ("change", "status", "says"),
    [
        ({"queries": [["NCCO"], ["ethanolamine"]]}, 400, "queries[1]"),
        ({"queries": [[""]]}, 400, "queries[0]"),
        ({"queries": [["C(C)(C)(C)(C)C"]]}, 400, "queries[0]"),
        ({"queries": [["C" * 501]]}, 400, "500 atoms"),
        ({"queries": [["C", "N", "O"]]}, 400, "queries[0]"),
        ({"queries": [["C"]] * 5001}, 400, "5000"),
        ({"querys": []}, 400, "querys"),
        ({"snapshot": "\0"}, 400, "digest"),
        ({"snapshot": "0" * 32}, 404, "no such snapshot"),
    ],
)
def test_a_bad_request_is_told_what_is_wrong(service, change, status, says):
    request = {"snapshot": service.snapshot, "hidden_families": [], "queries": [["NCCO"]]}
    response = post(service, json=request | change)
    assert response.status_code == status and says in response.text


def test_a_body_that_is_not_json_or_too_large_is_refused(service):
    assert post(service, content=b"smiles\nNCCO\n").status_code == 400
    assert post(service, content=b'{"snapshot": "\xff"}').status_code == 400
    assert post(service, content=b" " * (LARGEST_REQUEST + 1)).status_code == 413


def test_a_port_in_use_is_named(service):
    assert f"port {service.port}" in service("retrieval", "--port", service.port, code=2).err


def test_a_campaign_waits_for_the_service_and_then_ends_with_the_same_rows(socrates):
    port = free_port()
    with Simulator({"kimi": SimulatedModel()}, record=True) as simulator, redis_server() as broker:
        socrates.configure(simulator)
        predict = ("predict", socrates.molecules(new_amines(5)), "--yes", "--fresh")
        rows = socrates(*predict).rows
        asked = sorted(str(request.body["messages"]) for request in simulator.requests())
        simulator.reset()

        socrates.env |= {
            "SOCRATES_BROKER_URL": broker.url,
            "SOCRATES_DATABASE_URL": f"sqlite:///{socrates.home / 'socrates.db'}",
            "SOCRATES_RETRIEVAL_URL": f"http://127.0.0.1:{port}",
        }
        socrates.start("worker")
        socrates(*predict, "--detach")
        wait_until(lambda: "retrieval service" in str(newest_campaign(socrates)["problems"]))
        assert simulator.total("calls") == 0

        socrates.start("retrieval", "--port", port)
        wait_until(lambda: newest_campaign(socrates)["state"] == "finished")
        assert socrates("export", "last").rows == rows
        assert sorted(str(request.body["messages"]) for request in simulator.requests()) == asked
