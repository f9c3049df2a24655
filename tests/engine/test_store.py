"""Leases, the join and the money, on SQLite and on PostgreSQL."""

import threading

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from shared.campaigns.health import CallResult
from shared.campaigns.packing import pack_batch
from shared.campaigns.spec import Kind, Spec
from shared.campaigns.work import Batch, TaskKind
from shared.cases.evidence import Evidence
from shared.errors import ServiceError
from shared.method.opinions import Estimate
from shared.method.questions import Answer, Question, Step, Subject
from shared.method.reply import Outcome, Reply, Usage
from shared.settings.models import ModelSettings
from shared.settings.properties import built_in_properties
from shared.store import schema
from shared.store.calls import Call, Settlement
from shared.store.campaigns import create_campaign, locked, read_campaign
from shared.store.jobs import add_batch
from shared.store.lifecycle import seal_campaign
from shared.store.migrate import open_database
from shared.store.tasks import mark_queued
from tests.servers import postgres_server
from worker.dispatch.repair import repair
from worker.ledger import Ledger

MODELS = tuple(
    ModelSettings(name=name, provider="openai", model=name, price_in=1.0, price_out=1.0) for name in "xy"
)
SPEC = Spec(kind=Kind.PREDICT, prop=built_in_properties()["logp"], snapshot="", models=MODELS)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def url(request, tmp_path_factory):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path_factory.mktemp('store') / 'socrates.db'}"
    else:
        with postgres_server() as server:
            yield server.url


@pytest.fixture
def database(url):
    database = open_database(url)
    yield database
    database.close()


class Bench:
    """A campaign of one molecule and two models, whose two tasks are queued."""

    def __init__(self, database, budget=None, sealed=True):
        self.database, self.ledger = database, Ledger(database)
        self.id = create_campaign(database, Kind.PREDICT, "test", embedded=False)
        subject = Subject(("CCN",), (Estimate(0.0, 1.0, -1.0, 1.0),), (None,), evidence=Evidence(((),)))
        batch = Batch(Question.VALUE, 0, 1, SPEC.seats(), 0, 0, [(0,)], [subject])
        with locked(database, self.id) as transaction:
            add_batch(transaction, batch, pack_batch(SPEC, batch, lambda keys: {}))
        if sealed:
            seal_campaign(database, self.id, SPEC, approved=True, budget=budget)
        self.tasks = sorted(self.column(schema.tasks.c.id))
        self.queue()

    def column(self, column):
        with self.database.reading() as connection:
            return connection.scalars(sql.select(column).where(column.table.c.campaign_id == self.id)).all()

    def queue(self):
        with locked(self.database, self.id) as transaction:
            mark_queued(transaction, self.tasks)

    def claim(self, which=0):
        return self.ledger.claim(self.id, self.tasks[which], TaskKind.ASK)

    def call(self, claimed, name, worst=100):
        return Call(
            name, claimed.claim.lease, MODELS[0], 1, Step.PRIOR, claimed.pack.jobs, "", b"", 10, worst
        )

    def settle(self, call, value):
        reply = Reply(Outcome.OK, "text", usage=Usage(0, 0))
        answers = {call.jobs[0]: ("key", Answer(value=value))}
        self.ledger.settle(Settlement(call, reply, CallResult(Outcome.OK, "", 1), answers, [])).result()

    def expire_leases(self):
        with locked(self.database, self.id) as (connection, _, now):
            running = schema.tasks.c.state == "running"
            connection.execute(schema.tasks.update().where(running).values(due=now - 1))
        repair(self.database, None, {self.id: {"model.x": "x", "model.y": "y"}})
        self.queue()


def test_the_migrations_make_the_schema(database):
    with database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []


def test_an_unsealed_campaign_never_runs(database):
    assert Bench(database, sealed=False).claim() is None


def test_of_many_copies_of_a_message_one_claims(database):
    bench, claims = Bench(database), []
    ledgers = [bench.ledger, Ledger(database)] * 8

    def deliver(ledger):
        claims.append(ledger.claim(bench.id, bench.tasks[0], TaskKind.ASK))

    threads = [threading.Thread(target=deliver, args=[ledger]) for ledger in ledgers]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()

    assert len(claims) == 16 and sum(claim is not None for claim in claims) == 1


def test_a_late_reply_is_kept_and_wins_but_its_worker_can_do_no_more(database):
    bench = Bench(database)
    frozen = bench.claim()
    late = bench.call(frozen, "late")
    assert bench.ledger.reserve(late).reserved
    bench.expire_leases()
    heir = bench.claim()
    second = bench.call(heir, "second")
    assert bench.ledger.reserve(second).reserved

    bench.settle(late, 1.0)
    bench.settle(second, 2.0)
    bench.ledger.end(frozen.claim.lease, frozen.pack, {})

    assert bench.column(schema.answers.c.body) == ['{"value":1.0}']
    assert bench.column(schema.calls.c.outcome) == ["ok", "ok"]
    assert not bench.ledger.reserve(bench.call(frozen, "more")).reserved
    assert bench.column(schema.jobs.c.state) == ["open", "open"]


def test_the_join_waits_for_the_set_of_jobs_not_for_a_count(database):
    bench = Bench(database)
    first, second = bench.claim(0), bench.claim(1)

    for _ in range(2):
        bench.ledger.end(first.claim.lease, first.pack, {})
    assert bench.column(schema.items.c.state) == ["open"]

    bench.ledger.end(second.claim.lease, second.pack, {second.pack.jobs[0]: "it failed"})
    assert bench.column(schema.items.c.state) == ["ready"]


def test_money_is_counted_once_however_often_a_write_is_repeated(database):
    bench = Bench(database, budget=250)
    claimed = bench.claim()
    a, b, c = (bench.call(claimed, name) for name in "abc")

    assert [bench.ledger.reserve(call).reserved for call in (a, a, b, c)] == [True, True, True, False]
    for _ in range(2):
        bench.settle(a, 1.0)
    assert read_campaign(database, bench.id).charged == 100
    for _ in range(2):
        bench.ledger.withdraw(b)

    campaign = read_campaign(database, bench.id)
    assert (campaign.charged, campaign.tallies["x"].calls) == (0, 1)


def test_a_database_of_a_newer_release_is_left_alone(tmp_path):
    url = f"sqlite:///{tmp_path / 'newer.db'}"
    with open_database(url).writing() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")

    with pytest.raises(ServiceError, match="newer"):
        open_database(url)
