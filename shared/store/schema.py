"""The tables. Any change here needs a migration; a test compares the two.

Times are seconds since the epoch on the database's clock. Blobs are zlib-compressed JSON unless noted.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

REVISION = "0001"

metadata = MetaData()

_Serial = BigInteger().with_variant(Integer(), "sqlite")


def _key(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, primary_key=True, autoincrement=False)


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


# The case library

libraries = Table(
    "libraries",
    metadata,
    _key("property", Text),
    Column("snapshot", Text),  # of the library as it stands; null after any change
)

case_sets = Table(
    "case_sets",
    metadata,
    _key("property", Text),
    _key("name", Text),
    _required("shared", Boolean),
    _required("precedence", Integer),  # where sets hold the same structure, the highest wins
)

cases = Table(
    "cases",
    metadata,
    _key("property", Text),
    _key("set_name", Text),
    _key("smiles", Text),
    _required("value", Double),
    _required("source", Text),
    _required("family", Text),
    _required("name", Text),
    _required("spread", Double),
    _required("replicates", Integer),
)

# Reflections and out-of-fold trials. A newer one with the same identity replaces the older.
lessons = Table(
    "lessons",
    metadata,
    _key("property", Text),
    _key("kind", Text),
    _key("identity", Text),
    _required("learned_at", Double),
    _required("body", Text),  # JSON
)

snapshots = Table("snapshots", metadata, _key("digest", Text), _required("body", LargeBinary))

fits = Table(
    "fits",
    metadata,
    _key("key", Text),
    _required("property", Text),
    _required("used_at", Double),
    _required("body", LargeBinary),  # the estimator's own format
)

# Campaigns

campaigns = Table(
    "campaigns",
    metadata,
    Column("id", Integer, primary_key=True),
    _required("state", Text),
    _required("record", Text),  # JSON
    sqlite_autoincrement=True,
)

# What a campaign holds once, and seldom rewrites: its spec, and an evaluation's scores.
documents = Table(
    "documents", metadata, _key("campaign_id", Integer), _key("name", Text), _required("body", LargeBinary)
)

campaign_snapshots = Table("campaign_snapshots", metadata, _key("campaign_id", Integer), _key("digest", Text))

row_blocks = Table(
    "row_blocks",
    metadata,
    _key("campaign_id", Integer),
    _key("first", Integer),
    _required("body", LargeBinary),
)

molecule_blocks = Table(
    "molecule_blocks",
    metadata,
    _key("campaign_id", Integer),
    _key("first", Integer),
    _required("body", LargeBinary),
)

estimates = Table(
    "estimates",
    metadata,
    _key("campaign_id", Integer),
    _key("property", Text),
    _key("block", Integer),
    _key("fold", Integer),
    _required("molecules", LargeBinary),  # little-endian 32-bit numbers
    _required("body", LargeBinary),  # LOCAL_ESTIMATE records
)

items = Table(
    "items",
    metadata,
    _key("campaign_id", Integer),
    _key("number", Integer),
    _required("question", Text),
    _required("molecule_a", Integer),
    Column("molecule_b", Integer),
    _required("fold", Integer),
    _required("pack_size", Integer),
    _required("state", Text),  # open, ready, aggregating, done
    Column("consensus", Text),  # JSON
    _required("subject", LargeBinary),
    Index("items_by_state", "campaign_id", "state", "number"),
    Index("items_by_molecule", "campaign_id", "molecule_a"),
)

jobs = Table(
    "jobs",
    metadata,
    _key("campaign_id", Integer),
    _key("number", BigInteger),
    _required("item", Integer),
    _required("model", Text),
    _required("run", Integer),
    _required("swapped", Boolean),
    _required("state", Text),  # open, done, failed
    _required("attempts", Integer),  # failed ones
    _required("problem", Text),
    Index("jobs_by_item", "campaign_id", "item"),
)

answers = Table(
    "answers",
    metadata,
    _key("campaign_id", Integer),
    _key("job", BigInteger),
    _key("step", Text),
    _required("reuse_key", Text),
    Column("call_id", Text),  # null when reused
    _required("answered_at", Double),
    _required("body", Text),  # JSON
    Index("answers_by_key", "reuse_key"),
)

# A call is written, at its worst-case cost, before it is sent.
calls = Table(
    "calls",
    metadata,
    _key("campaign_id", Integer),
    _key("id", Text),
    _required("model", Text),
    _required("run", Integer),
    _required("step", Text),
    _required("first_job", BigInteger),
    _required("targets", Integer),
    _required("started_at", Double),
    _required("nano_usd", BigInteger),
    _required("prompt_version", Integer),
    _required("instructions", Text),  # a digest in the table of that name
    _required("message", LargeBinary),  # zlib-compressed text
    Column("outcome", Text),  # null while in flight, and for ever if its worker died
    Column("problem", Text),
    Column("model_id", Text),
    Column("tokens_in", BigInteger),
    Column("tokens_out", BigInteger),
    Column("tokens_cached", BigInteger),
    Column("seconds", Double),
    Column("reply", Text),
)

instructions = Table("instructions", metadata, _key("digest", Text), _required("body", Text))

# Work

tasks = Table(
    "tasks",
    metadata,
    Column("id", _Serial, primary_key=True),
    _required("campaign_id", Integer),
    _required("kind", Text),
    _required("lane", Text),
    _required("position", Integer),
    _required("state", Text),
    _required("due", Double),  # queued: when it was sent; running: the lease's end; deferred: not before
    Column("token", Text),
    _required("crashes", Integer),
    _required("calls", Integer),
    _required("most_tokens", Integer),
    _required("targets", Integer),
    _required("needs", BigInteger),  # unfunded: what the budget refused
    _required("payload", LargeBinary),  # plain JSON
    Index("tasks_by_state", "state", "campaign_id", "lane", "position"),
    sqlite_autoincrement=True,
)

workers = Table(
    "workers", metadata, _key("name", Text), _required("seen_at", Double), _required("info", Text)
)

leases = Table("leases", metadata, _key("name", Text), _required("holder", Text), _required("due", Double))
