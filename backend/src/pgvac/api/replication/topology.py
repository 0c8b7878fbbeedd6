"""How the monitored servers are related by replication."""

import asyncio

from fastapi import APIRouter

from pgvac.api.http.callers import TheConsole, Viewer
from pgvac.api.http.shapes import Page
from pgvac.domain.replication.relations import Relation, relations_of
from pgvac.domain.replication.topology import find_links
from pgvac.services.replication.topology import read_instances

router = APIRouter(tags=["replication"])


@router.get("/topology")
async def list_relations(_: Viewer, console: TheConsole) -> Page[Relation]:
    """Lists each server's primary, standbys, publishers and subscribers, among the monitored servers."""
    instances = await read_instances(console.store)
    relations = relations_of(instances, await asyncio.to_thread(find_links, instances))
    return Page(items=relations, total=len(relations))
