import asyncio
import gc

from pgvac.monitored.connection import connect


def test_a_closed_connection_leaves_no_class_behind(pg):
    async def visit():
        async with connect(pg.dsn(user="watcher")) as session:
            assert await session.fetch("SELECT 'a'::text AS word") == [{"word": "a"}]

    def classes():
        asyncio.run(visit())
        gc.collect()
        return {found for found in gc.get_objects() if issubclass(type(found), type)}

    before = classes()
    assert classes() - before == set()
