"""Sends task messages. They carry ids and a model's name, never a structure or a key."""

from collections.abc import Sequence
from typing import NamedTuple

from celery import Celery

from shared.campaigns.work import TaskKind, model_lane


class Message(NamedTuple):
    queue: str
    lane: str
    kind: TaskKind
    campaign_id: int
    task_id: int


class Broker:
    def __init__(self, app: Celery) -> None:
        self._app = app

    def send(self, messages: Sequence[Message]) -> None:
        if not messages:
            return
        with self._app.producer_or_acquire() as producer, producer.batch():
            for queue, lane, kind, campaign_id, task_id in messages:
                arguments: dict[str, object] = {"campaign": campaign_id, "task": task_id}
                if kind is TaskKind.ASK:
                    arguments["model"] = lane.removeprefix(model_lane(""))
                self._app.send_task(
                    kind.celery_name,
                    kwargs=arguments,
                    argsrepr="()",
                    kwargsrepr=repr(arguments),
                    queue=queue,
                    producer=producer,
                    ignore_result=True,
                    retry=False,
                )

    def length(self, queue: str) -> int:
        with self._app.producer_or_acquire() as producer:
            return int(producer.channel.queue_declare(queue).message_count)
