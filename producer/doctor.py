"""`socrates doctor`: looks at everything that a campaign needs. One failure hides no other."""

from collections.abc import Generator, Iterator, Sequence

from producer import launch
from producer.console import counted, dollars, say
from producer.services.health import Finding, check_broker, check_retrieval
from producer.services.processes import Service, known_services
from producer.status import unserved_queues
from shared.campaigns.record import State
from shared.campaigns.windows import WorkerInfo
from shared.campaigns.work import model_queue
from shared.errors import SocratesError
from shared.settings.config import read_config
from shared.settings.environment import Environment, read_environment
from shared.settings.models import ModelSettings
from shared.store.campaigns import list_campaigns, read_spec
from shared.store.database import Database
from shared.store.migrate import open_database
from shared.store.workers import live_workers
from shared.versions import compatibility


def examine() -> Iterator[Finding]:
    models = yield from _config()
    broker_url, workers = None, []
    try:
        environment = read_environment()
    except SocratesError as error:
        yield Finding("environment", False, str(error))
    else:
        yield from _dead_services(environment)
        broker_url = yield from _broker(environment)
        if environment.retrieval_url:
            yield check_retrieval(environment.retrieval_url, environment.retrieval_token)
        else:
            yield Finding("retrieval", True, "in process")
        workers = yield from _database_and_workers(environment)
    yield from _models(models, broker_url, workers)


def _config() -> Generator[Finding, None, list[ModelSettings]]:
    try:
        config = read_config()
    except SocratesError as error:
        yield Finding("config", False, str(error))
        return []
    if config.models:
        text = f"{config.path}, {counted(len(config.models), 'model')}"
    elif config.path.exists():
        text = f"{config.path} enables no model, so results are the local estimate"
    else:
        text = f"no {config.path}, so results are the local estimate; `socrates init` writes one"
    yield Finding("config", True, text)
    return list(config.models.values())


def _dead_services(environment: Environment) -> Iterator[Finding]:
    services = [Service(environment.home, name) for name in known_services(environment.home)]
    if dead := [service for service in services if not service.running]:
        yield Finding(
            "services",
            False,
            f"{', '.join(service.name for service in dead)} ended without `socrates down`; the logs are in "
            f"{dead[0].log.parent}. Run `socrates up` to start again, or `socrates down` to do without.",
        )


def _broker(environment: Environment) -> Generator[Finding, None, str | None]:
    """Returns its URL if it can be used."""
    if not environment.broker_url:
        yield Finding("broker", True, "embedded: each campaign runs a worker of its own")
        return None
    yield (finding := check_broker(environment.broker_url))
    return environment.broker_url if finding.ok else None


def _database_and_workers(environment: Environment) -> Generator[Finding, None, list[WorkerInfo]]:
    try:
        database = open_database(environment.database_url)
        with database.writing() as connection:
            version = ".".join(map(str, connection.dialect.server_version_info or ()))
        workers = [] if environment.embedded else live_workers(database)
        yield Finding("database", True, f"{database.name}, version {version}")
        if not environment.embedded:
            yield from _workers(database, workers)
    except SocratesError as error:
        cure = "Check that it runs, and SOCRATES_DATABASE_URL or the disk of SOCRATES_HOME."
        yield Finding("database", False, f"{str(error).rstrip('.')}. {cure}")
        return []
    return workers


def _workers(database: Database, workers: Sequence[WorkerInfo]) -> Iterator[Finding]:
    if not workers:
        yield Finding("workers", False, "none is running. Start one with `socrates worker` or `socrates up`.")
        return
    if other := next((worker for worker in workers if worker.version != compatibility()), None):
        cure = "Install the same versions everywhere, and restart the workers."
        yield Finding(
            "workers", False, f"{other.name} has {other.version}; this machine has {compatibility()}. {cure}"
        )
    else:
        slots = sum(worker.slots for worker in workers)
        yield Finding("workers", True, f"{len(workers)} running, with {counted(slots, 'slot')}")
    for campaign in list_campaigns(database, (State.RUNNING,)):
        if not campaign.embedded:
            for problem in unserved_queues(database, campaign, read_spec(database, campaign.id)):
                yield Finding(f"campaign {campaign.id}", False, problem)


def _models(
    models: Sequence[ModelSettings], broker_url: str | None, workers: Sequence[WorkerInfo]
) -> Iterator[Finding]:
    served = {queue for worker in workers for queue in worker.queues}
    for model in models:
        if model.has_key():
            continue
        if model_queue(model) in served:
            yield Finding(f"model {model.name}", True, "not called from here; a worker holds its key")
        else:
            elsewhere = ", or run `socrates doctor` where the workers have it" if workers else ""
            yield Finding(f"model {model.name}", False, f"no key; set {model.key_variables[0]}{elsewhere}")
    if callable_models := [model for model in models if model.has_key()]:
        priced = all(model.priced for model in callable_models)
        at_most = (
            f": at most {dollars(launch.most_that_probes_cost(callable_models))} in all" if priced else ""
        )
        say(f"Making one real call to each model, about ethanolamine. This costs a little{at_most}.")
        for probe in launch.probe_models(callable_models, broker_url):
            yield Finding(f"model {probe.model.name}", probe.ok, probe.text)
