"""Registries that offer only part of what the public ones do."""

import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from aiohttp import web

from shmobster.features.vetting.cache import Cache
from shmobster.features.vetting.checks import Checks
from shmobster.features.vetting.registry.client import Client
from shmobster.features.vetting.registry.web import open_web
from shmobster.features.vetting.report import Report
from shmobster.settings.hosts import Hosts
from shmobster.settings.registries import Sources
from tests.support.servers import listening
from tests.vetting.test_commands import read

LONG_AGO = "2019-01-01T00:00:00Z"


def python_project(uploaded=LONG_AGO):
    file = {"url": "/files/1", "packagetype": "bdist_wheel", "upload_time_iso_8601": uploaded}
    return {"info": {"version": "2.0"}, "urls": [file]}


def node_project(**dist):
    return {"dist-tags": {"latest": "1.0.0"}, "time": {"created": LONG_AGO}, "versions": {"1.0.0": {"dist": dist}}}


async def vet(text, pages, name="", **sources):
    """The report, and the body of each question about advisories. A page is JSON, HTML or a status."""
    questions = []

    async def serve(request):
        if request.path == "/v1/query":
            questions.append(await request.text())
            return web.json_response({})
        if request.path.startswith(("/api/", "/downloads/")):
            return web.json_response({"downloads": 500_000, "data": {"last_week": 500_000}})
        page = pages.get(request.path, 404)
        if isinstance(page, int):
            return web.Response(status=page)
        return web.Response(text=page, content_type="text/html") if isinstance(page, str) else web.json_response(page)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", serve)
    async with listening(app) as url:
        usual = Sources((f"{url}/simple",), npm=url, pypi_downloads=url, npm_downloads=url, osv=url, osv_is_chosen=True)
        chosen = replace(usual, **sources)
        async with open_web(chosen, Hosts()) as served:
            checks = Checks(Client(served, chosen, Cache()), None, time.time())
            return Report(*await checks.vet(read(text, name).packages)), questions


@pytest.mark.parametrize(
    ("text", "pages", "verdict"),
    [
        ("pypi:quince-jam", {"/pypi/quince-jam/json": python_project()}, "ok"),
        ("pypi:requests", {"/pypi/requests/json": python_project(datetime.now(UTC).isoformat())}, "ok"),
        ("pypi:requests<2", {"/pypi/requests/json": python_project()}, "ask"),
        ("pypi:requests==1.0", {"/pypi/requests/json": python_project()}, "stop"),
        ("pypi:reqeusts", {"/pypi/reqeusts/json": python_project()}, "ask"),
        ("pypi:urllib4", {"/pypi/urllib4/json": python_project()}, "ask"),
        ("pypi:flask2", {"/pypi/flask2/json": python_project()}, "ok"),
        ("pypi:quince-jam", {"/pypi/quince-jam/json": 429}, "ask"),
        ("pypi:quince-jam", {"/pypi/quince-jam/json": "<p>Sign in</p>"}, "ask"),
        ("pypi:quince-jam", {"/simple/quince-jam/": "<p>Sign in</p>"}, "ask"),
        ("pypi:quince-jam", {"/pypi/quince-jam/json": 403}, "stop"),
        ("npm:chalk", {"/chalk": node_project(integrity="sha512-x")}, "ok"),
    ],
)
async def test_a_verdict_claims_no_more_than_the_registry_said(text, pages, verdict):
    report, _ = await vet(text, pages)
    assert report.level.word == verdict


async def test_a_name_locked_to_an_index_that_cannot_be_asked_is_not_called_invented():
    lock = '[[package]]\nname = "payroll"\nversion = "1"\nsource = {registry = "https://example.com/simple"}\n'
    report, _ = await vet(lock, {}, "uv.lock")
    assert (report.level.word, report.headline) == ("ask", "payroll: it is private, or does not exist")


async def test_without_batches_advisories_are_asked_for_one_by_one():
    names = [f"jam-number-{number}" for number in range(25)]
    report, questions = await vet(f"npm i {' '.join(names)}", {f"/{name}": node_project() for name in names})
    assert (report.findings, len(questions)) == ([], 25)


async def test_a_private_registrys_names_stay_away_from_the_default_advisory_service():
    pages = {"/chalk": node_project(), "/acme-payroll": node_project()}
    report, questions = await vet("npm i chalk acme-payroll", pages, osv_is_chosen=False)
    assert ["chalk" in question for question in questions] == [True]
    assert "set `registries.osv`" in report.headline
