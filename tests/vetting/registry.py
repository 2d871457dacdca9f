"""A loopback stand-in for a Python index, an npm registry, their download counts and OSV. Its packages are inert."""

import asyncio
import base64
import hashlib
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from aiohttp import web

SERVICES = ("pypi", "npm", "crates", "go", "maven", "rubygems", "pypi_downloads", "npm_downloads", "osv")


def tarball(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


@dataclass
class Project:
    days: int = 900
    weekly: int | None = 50_000
    status: str = "active"
    versions: dict = field(default_factory=dict)


class Registry:
    def __init__(self, files=None):
        self.url = ""
        self.projects, self.files, self.advisories, self.broken = {}, {} if files is None else files, {}, set()
        self.asked, self.redirects = [], {}
        self.html_only = False
        self.hold_until, self._waiting, self._crowd = 0, 0, asyncio.Event()
        self.app = web.Application(middlewares=[self._record])
        self.app.add_routes(
            [
                web.get("/simple/{name}/", self._simple),
                web.get("/pypi/{name}/json", self._json),
                web.get("/api/packages/{name}/recent", self._downloads),
                web.get("/downloads/point/last-week/{name:.+}", self._downloads),
                web.post("/v1/query", self._query),
                web.post("/v1/querybatch", self._batch),
                web.get("/files/{name}", self._file),
                web.get("/{folder:.+}/{name}", self._file),
                web.get("/{name}", self._packument),
            ]
        )

    @property
    def config(self):
        return dict.fromkeys(SERVICES, self.url)

    def wheel(self, name, version, files=None, yanked=False, python="", needs=(), **project):
        module = name.replace("-", "_")
        info = f"{module}-{version}.dist-info"
        content = {
            f"{module}.py": f"VERSION = {version!r}\n",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            + "".join(f"Requires-Dist: {other}\n" for other in needs),
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        filename = f"{module}-{version}-py3-none-any.whl"
        self.files[filename] = zipped(content | (files or {}))
        entry = {"filename": filename, "url": f"/files/{filename}", "yanked": yanked, "requires-python": python}
        entry["hashes"] = {"sha256": hashlib.sha256(self.files[filename]).hexdigest()}
        self.projects.setdefault(name, Project(**project)).versions[version] = entry

    def module(self, name, version, files=None, scripts=None, needs=(), **project):
        manifest = {"name": name, "version": version, "scripts": scripts or {}}
        manifest["dependencies"] = dict.fromkeys(needs, "*")
        filename = f"{name.rpartition('/')[2]}-{version}.tgz"
        self.files[filename] = tarball({"package/package.json": json.dumps(manifest)} | (files or {}))
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(self.files[filename]).digest()).decode()
        dist = {"tarball": f"{self.url}/files/{filename}", "integrity": integrity}
        self.projects.setdefault(name, Project(**project)).versions[version] = manifest | {"dist": dist}

    @web.middleware
    async def _record(self, request, handler):
        self.asked.append(request.path)
        if any(request.path.startswith(prefix) for prefix in self.broken):
            raise web.HTTPServiceUnavailable
        self._waiting += 1
        if self._waiting >= self.hold_until:
            self._crowd.set()
        await self._crowd.wait()
        return await handler(request)

    def _find(self, request):
        if (project := self.projects.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return project, (datetime.now(UTC) - timedelta(days=project.days, minutes=1)).isoformat()

    async def _simple(self, request):
        project, created = self._find(request)
        files = [] if project.status == "quarantined" else list(project.versions.values())
        if self.html_only:
            links = (
                f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}">{file["filename"]}</a>' for file in files
            )
            return web.Response(text="".join(links), content_type="text/html")
        listing = {"meta": {"api-version": "1.1"}, "files": [file | {"upload-time": created} for file in files]}
        listing["project-status"] = {"status": project.status}
        return web.json_response(listing, content_type="application/vnd.pypi.simple.v1+json")

    async def _json(self, request):
        project, _ = self._find(request)
        if project.status == "quarantined" or self.html_only:
            raise web.HTTPNotFound
        return web.json_response({"info": {"version": list(project.versions)[-1]}, "urls": [], "vulnerabilities": []})

    async def _packument(self, request):
        project, created = self._find(request)
        if project.status == "unpublished":
            return web.json_response({"time": {"created": created, "unpublished": {}}})
        document = {"name": request.match_info["name"], "versions": project.versions, "time": {"created": created}}
        return web.json_response(document | {"dist-tags": {"latest": list(project.versions)[-1]}})

    async def _downloads(self, request):
        project, _ = self._find(request)
        if project.weekly is None:
            raise web.HTTPNotFound
        return web.json_response({"downloads": project.weekly, "data": {"last_week": project.weekly}})

    def _matches(self, question):
        name = question["package"].get("name") or question["package"]["purl"].rpartition("/")[2]
        found = self.advisories.get((name, question.get("version")))
        return {"vulns": [{"id": found, "summary": "An invented report"}]} if found else {}

    async def _query(self, request):
        return web.json_response(self._matches(await request.json()))

    async def _batch(self, request):
        return web.json_response({"results": [self._matches(one) for one in (await request.json())["queries"]]})

    async def _file(self, request):
        if elsewhere := self.redirects.get(request.match_info["name"]):
            raise web.HTTPFound(elsewhere)
        if (content := self.files.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        return web.Response(body=content)
