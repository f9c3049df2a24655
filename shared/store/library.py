"""The case library: named sets of cases, and what has been learned from them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import starmap
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from shared.cases.case import DEFAULT_SET, Case, Reflection
from shared.cases.defaults import default_cases
from shared.cases.learned import Lessons
from shared.cases.view import Snapshot
from shared.codec import digest
from shared.method.opinions import PairTrial, Trial
from shared.settings.properties import Property
from shared.store.database import NOW, Database, insert_new, insert_or_replace
from shared.store.schema import case_sets, cases, fits, lessons, libraries
from shared.store.snapshots import LIBRARY_LOCK, drop_unused_snapshots, write_snapshot

_CASE_COLUMNS = ("smiles", "value", "source", "family", "name", "spread", "replicates")


class Library(NamedTuple):
    """One property's library, inside a transaction that holds the library lock."""

    connection: Connection
    prop: Property

    def read_cases(self, set_name: str | None = None) -> list[Case]:
        """In rising precedence."""
        query = (
            sql.select(*(cases.c[name] for name in _CASE_COLUMNS), cases.c.set_name, case_sets.c.shared)
            .join(
                case_sets,
                sql.and_(case_sets.c.property == cases.c.property, case_sets.c.name == cases.c.set_name),
            )
            .where(cases.c.property == self.prop.name)
            .order_by(case_sets.c.precedence)
        )
        if set_name is not None:
            query = query.where(cases.c.set_name == set_name)
        return list(starmap(Case, self.connection.execute(query)))

    def add_cases(self, set_name: str, new: Sequence[Case], *, shared: bool) -> None:
        """The set then outranks all others, unless it is the default one."""
        highest = self.connection.scalar(sql.select(sql.func.max(case_sets.c.precedence))) or 0
        precedence = 0 if set_name == DEFAULT_SET else highest + 1
        named = {"property": self.prop.name, "name": set_name, "shared": shared, "precedence": precedence}
        insert_or_replace(self.connection, case_sets, [named])
        place = {"property": self.prop.name, "set_name": set_name}
        rows = [place | {name: getattr(case, name) for name in _CASE_COLUMNS} for case in new]
        insert_or_replace(self.connection, cases, rows)
        self._changed()

    def remove_cases(self, unwanted: Sequence[Case]) -> None:
        """What was learned from them stays stored, but no view shows it while they are gone."""
        named = sql.and_(
            cases.c.set_name == sql.bindparam("set"), cases.c.smiles == sql.bindparam("structure")
        )
        if unwanted:
            delete = cases.delete().where(cases.c.property == self.prop.name, named)
            self.connection.execute(
                delete, [{"set": case.set_name, "structure": case.smiles} for case in unwanted]
            )
            in_use = sql.select(cases.c.set_name).where(cases.c.property == self.prop.name)
            self.connection.execute(
                case_sets.delete().where(
                    case_sets.c.property == self.prop.name, case_sets.c.name.not_in(in_use)
                )
            )
            self.connection.execute(fits.delete().where(fits.c.property == self.prop.name))
            self._changed()

    def add_lessons(self, learned: Lessons) -> None:
        if learned.new_set and learned.cases:
            self.add_cases(learned.new_set, learned.cases, shared=True)
        identified: list[tuple[str, object, object]] = [
            *(("reflection", (each.subject, each.model), each) for each in learned.reflections),
            *(
                ("trial", (each.smiles, each.opinions[0].model, each.opinions[0].model_id), each)
                for each in learned.trials
            ),
            *(
                ("pair_trial", (each.smiles, each.votes[0].model, each.votes[0].model_id), each)
                for each in learned.pair_trials
            ),
        ]
        common = {"property": self.prop.name, "learned_at": self.connection.scalar(sql.select(NOW))}
        rows = [
            common
            | {"kind": kind, "identity": digest(identity), "body": msgspec.json.encode(lesson).decode()}
            for kind, identity, lesson in identified
        ]
        insert_or_replace(self.connection, lessons, rows)
        self._changed()

    def snapshot_digest(self) -> str:
        """Of the library as it stands. The snapshot is stored."""
        this = libraries.c.property == self.prop.name
        if stored := self.connection.scalar(sql.select(libraries.c.snapshot).where(this)):
            return str(stored)
        snapshot = Snapshot(
            reflections=tuple(self._read_lessons("reflection", Reflection)),
            trials=_join_models(self._read_lessons("trial", Trial), "opinions"),
            pair_trials=_join_models(self._read_lessons("pair_trial", PairTrial), "votes"),
        )
        made = write_snapshot(self.connection, snapshot.with_cases(self.read_cases()))
        self.connection.execute(libraries.update().where(this).values(snapshot=made))
        return made

    def _read_lessons(self, name: str, kind: type[Any]) -> list[Any]:
        query = sql.select(lessons.c.body).where(lessons.c.property == self.prop.name, lessons.c.kind == name)
        bodies = self.connection.scalars(query.order_by(lessons.c.learned_at, lessons.c.identity))
        return list(map(msgspec.json.Decoder(kind).decode, bodies))

    def _changed(self) -> None:
        self.connection.execute(
            libraries.update().where(libraries.c.property == self.prop.name).values(snapshot=None)
        )
        drop_unused_snapshots(self.connection)


@contextmanager
def open_library(database: Database, prop: Property) -> Iterator[Library]:
    """The default set is built at first use."""
    known = sql.select(libraries.c.property).where(libraries.c.property == prop.name)
    with database.reading() as connection:
        is_new = connection.scalar(known) is None
    defaults = default_cases(prop) if is_new else []  # takes seconds, so not under the lock
    with database.writing(exclusive=LIBRARY_LOCK) as connection:
        library = Library(connection, prop)
        if is_new and connection.scalar(known) is None:
            insert_new(connection, libraries, [{"property": prop.name, "snapshot": None}])
            if defaults:
                library.add_cases(DEFAULT_SET, defaults, shared=True)
        yield library


def _join_models(oldest_first: Sequence[Any], field: str) -> tuple[Any, ...]:
    """One trial for each subject and measurement, with all models' answers and the newest local estimate."""
    joined: dict[object, Any] = {}
    for trial in oldest_first:
        key = trial.smiles, trial.measured
        earlier = getattr(joined[key], field) if key in joined else ()
        newer = {answer.model for answer in getattr(trial, field)}
        kept = tuple(answer for answer in earlier if answer.model not in newer)
        joined[key] = msgspec.structs.replace(trial, **{field: (*kept, *getattr(trial, field))})
    return tuple(joined.values())
