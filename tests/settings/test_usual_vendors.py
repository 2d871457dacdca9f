import asyncio

import yaml
from aiohttp import web

from shmobster.settings.usual_vendors import found_vendors
from tests.support.servers import listening


async def test_a_running_ollama_offers_its_largest_local_model_that_calls_tools():
    sizes = {"small:1b": 1, "large:8b": 8, "embedder": 9, "huge:cloud": 99}
    models = [{"name": name, "size": size, "remote_host": "x" * ("cloud" in name)} for name, size in sizes.items()]

    async def tags(request):
        return web.json_response({"models": models})

    async def show(request):
        return web.json_response({"capabilities": ["tools"] * ((await request.json())["model"] != "embedder")})

    app = web.Application()
    app.add_routes([web.get("/api/tags", tags), web.post("/api/show", show)])
    async with listening(app) as url:
        environment = {"OLLAMA_HOST": url.removeprefix("http://"), "GROQ_API_KEY": "key"}
        groq, ollama = yaml.safe_load("".join((await asyncio.to_thread(found_vendors, environment)).values()))
        assert groq["api_key"] == "${GROQ_API_KEY}"
        assert ollama == {"name": "ollama", "model": "ollama_chat/large:8b", "api_base": url}
        models = None  # some other program has the port
        assert list(await asyncio.to_thread(found_vendors, environment)) == ["GROQ_API_KEY"]
