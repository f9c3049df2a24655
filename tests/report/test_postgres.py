"""The same campaigns give the same stories and record from PostgreSQL."""

from producer.explain import explain_row
from producer.report.record import model_records
from shared.store.facts import open_facts
from shared.store.migrate import open_database
from shared.store.schema import metadata
from tests.servers import postgres_server


def test_postgresql_tells_the_same(campaigns):
    with postgres_server() as server, campaigns.socrates.database() as original:
        copy = open_database(server.url)
        with original.reading() as source, copy.writing() as target:
            for table in metadata.sorted_tables:
                if rows := [dict(row) for row in source.execute(table.select()).mappings()]:
                    target.execute(table.insert(), rows)
        for name in ("reused", "compare"):
            ours, theirs = (open_facts(each, str(campaigns.numbers[name])) for each in (original, copy))
            assert explain_row(theirs, 2, with_prompts=True) == explain_row(ours, 2, with_prompts=True)
            assert [model.returned for model in model_records(theirs)] == ["dated-0125"] * 2
        copy.close()
