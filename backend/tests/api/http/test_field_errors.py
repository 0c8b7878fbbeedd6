"""A problem names each wrong field of the body, in a sentence that a form can show under it."""

from typing import Annotated, Literal, Self

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from pydantic import Field, HttpUrl, model_validator

from pgvac.api.http import problems
from pgvac.api.http.shapes import Body, Instant, Limit, Name, Password
from pgvac.api.http.validation import MAIL_ADDRESS, InvalidField
from pgvac.domain.problems import Invalid, in_field


class Webhook(Body):
    kind: Literal["webhook"]
    url: HttpUrl


class Mail(Body):
    kind: Literal["mail"]
    recipients: Annotated[tuple[Annotated[str, Field(pattern=MAIL_ADDRESS)], ...], Field(min_length=1)]


class Form(Body):
    name: Name = "a"
    password: Password | None = None
    fraction: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    count: Annotated[int, Field(ge=1, le=10_000)] = 1
    until: Instant | None = None
    set: dict[str, bool | float] = {}
    receiver: Annotated[Webhook | Mail, Field(discriminator="kind")] | None = None

    @model_validator(mode="after")
    def _password_differs_from_name(self) -> Self:
        if self.password == self.name:
            raise InvalidField("password", "Do not use the name.")
        return self


@pytest.fixture(scope="module")
def client():
    async def ignore_refusal(_request, _reason):
        pass

    problems.install(app := FastAPI(), ignore_refusal)

    @app.post("/")
    def submit(form: Form, limit: Limit = 1):
        if form.name == "no field":
            raise Invalid("Nothing matches.", "Try another.")
        with in_field("set"):
            raise Invalid("It is out of range.", "Give 0 to 100.", field="toast.x")

    return TestClient(app)


@pytest.mark.parametrize(
    ("body", "path", "message"),
    [
        ({"name": " "}, ["name"], "This field is required."),
        ({"name": "a" * 101}, ["name"], "Enter at most 100 characters."),
        ({"name": "a\nb"}, ["name"], "Remove the line breaks, tabs and other control characters."),
        ({"password": "hunter2"}, ["password"], "Enter at least 10 characters."),
        ({"name": "a" * 10, "password": "a" * 10}, ["password"], "Do not use the name."),
        ({"fraction": ""}, ["fraction"], "Enter a number."),
        ({"fraction": 0}, ["fraction"], "Enter a value above 0."),
        ({"fraction": 0.6}, ["fraction"], "Enter 0.5 or less."),
        ({"count": 1.5}, ["count"], "Enter a whole number."),
        ({"count": 10_001}, ["count"], "Enter 10,000 or less."),
        ({"until": "2030-01-01T00:00"}, ["until"], "Add a time zone, such as Z or +01:00."),
        ({"set": {"toast.x": []}}, ["set", "toast.x"], "Choose true or false."),
        ({"set": {"toast.x": 101}}, ["set", "toast.x"], "It is out of range. Give 0 to 100."),
        ({"receiver": {"kind": "pigeon"}}, ["receiver"], "Set 'kind' to one of 'webhook', 'mail'."),
        ({"receiver": {"kind": "webhook"}}, ["receiver", "url"], "This field is required."),
        (
            {"receiver": {"kind": "webhook", "url": "ftp://a"}},
            ["receiver", "url"],
            "Enter an address that begins with https:// or http://.",
        ),
        ({"receiver": {"kind": "mail", "recipients": []}}, ["receiver", "recipients"], "Give at least 1."),
        (
            {"receiver": {"kind": "mail", "recipients": ["dba"]}},
            ["receiver", "recipients", 0],
            "Enter an email address, such as dba@example.com.",
        ),
    ],
)
def test_an_error_has_the_path_of_its_field_and_a_plain_sentence(client, body, path, message):
    response = client.post("/", json=body)
    assert (response.status_code, response.json()["errors"]) == (422, [{"path": path, "message": message}])
    assert "hunter2" not in response.text


def test_detail_names_every_wrong_parameter_and_field_for_scripts(client):
    problem = client.post("/?limit=0", json={"count": 0, "name": ""}).json()
    assert problem["detail"] == "limit: Enter 1 or more. name: This field is required. count: Enter 1 or more."
    assert [error["path"] for error in problem["errors"]] == [["name"], ["count"]]


def test_a_problem_that_names_no_field_has_no_field_errors(client):
    problem = client.post("/", json={"name": "no field"}).json()
    assert (problem["detail"], problem["hint"], problem["errors"]) == ("Nothing matches.", "Try another.", [])


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b'{"\\ud800\\u0000": 1}'])
def test_a_body_that_is_wrong_as_a_whole_has_an_empty_path(client, content):
    problem = client.post("/", content=content, headers={"Content-Type": "application/json"}).json()
    assert [error["path"] for error in problem["errors"]] == [[]]
    assert problem["detail"].startswith("body: ")
