"""The two compatibility guards must notice what breaks a program or a store, and nothing else."""

from typing import Literal

import pytest
from pydantic import create_model

from tests.compatibility.json_paths import incompatibilities, json_paths


def shape(class_name="Job", is_input=True, **fields):
    job = create_model(class_name, **{"state": Literal["queued", "running"], "pid": int} | fields)
    schema = create_model("Page", items=list[job]).model_json_schema()
    return set(json_paths("page", schema, schema["$defs"], is_input))


@pytest.mark.parametrize(
    "current",
    [
        shape("QueuedVacuum"),
        shape(pid=int | None),
        shape(pid=(int, 0)),
        shape(note=(str, "")),
        shape(state=Literal["queued", "running", "paused"]),
        shape(limit=(create_model("Limit", max_bytes=int) | None, None)),
    ],
    ids=["class renamed", "type widened", "default added", "optional field", "new value", "optional object"],
)
def test_harmless_changes_pass(current):
    assert incompatibilities(shape(), current) == set()


@pytest.mark.parametrize(
    ("current", "expected"),
    [
        (shape(pid=str), "page.items[].pid integer"),
        (shape(state=Literal["queued", "active"]), "page.items[].state 'running'"),
        (shape(note=str), "page.items[].note is required"),
    ],
)
def test_breaking_changes_are_named(current, expected):
    assert incompatibilities(shape(), current) == {expected}


def test_a_removed_field_is_named():
    assert incompatibilities(shape(note=(str, "")), shape()) == {"page.items[].note string"}


def test_a_response_may_gain_a_field_that_is_always_there():
    assert incompatibilities(shape(is_input=False), shape(is_input=False, note=str)) == set()
