"""Health and Prometheus metrics, on loopback only."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

import anyio
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from shmobster.core.bot.bot import Bot
from shmobster.errors import SettingsError


class _BotCollector(Collector):
    def __init__(self, bot: Bot) -> None:
        self._bot = bot

    def collect(self) -> Iterator[Metric]:
        bot = self._bot
        yield GaugeMetricFamily("shmobster_connected", "1 while Slack answers pings", bot.connected())
        yield GaugeMetricFamily("shmobster_turns_running", "Turns under way", bot.turns.running.total())
        yield GaugeMetricFamily("shmobster_turns_waiting", "Turns in the queue", bot.turns.waiting.total())
        waiting = bot.services.store.query("SELECT count(*) FROM requests WHERE state = 'waiting'").fetchone()[0]
        yield GaugeMetricFamily("shmobster_requests_waiting", "Open cards", waiting)
        for name in sorted({"events", "turns", "refused_events", "socket_reconnects", *bot.counts}):
            yield CounterMetricFamily(f"shmobster_{name}", name.replace("_", " ").capitalize(), bot.counts[name])
        yield from self._vendors()

    def _vendors(self) -> Iterator[Metric]:
        ready = GaugeMetricFamily("shmobster_vendor_ready", "0 while it cools or is parked", labels=["vendor"])
        calls = CounterMetricFamily("shmobster_vendor_calls", "Calls, by result", labels=["vendor", "result"])
        tokens = CounterMetricFamily("shmobster_vendor_tokens", "Tokens", labels=["vendor", "direction"])
        dollars = CounterMetricFamily("shmobster_vendor_dollars", "Cost of the priced calls", labels=["vendor"])
        for one in self._bot.services.waterfall.counters():
            ready.add_metric([one.vendor], one.ready)
            for result, count in {"answered": one.answers, **one.failures}.items():
                calls.add_metric([one.vendor, result], count)
            tokens.add_metric([one.vendor, "in"], one.input_tokens)
            tokens.add_metric([one.vendor, "out"], one.output_tokens)
            dollars.add_metric([one.vendor], one.dollars)
        yield from (ready, calls, tokens, dollars)


@asynccontextmanager
async def serving_metrics(bot: Bot, port: int) -> AsyncIterator[None]:
    registry = CollectorRegistry()
    registry.register(_BotCollector(bot))
    ProcessCollector(registry=registry)

    async def health(_request: web.Request) -> web.Response:
        facts = {"connected": bot.connected(), "recording": bot.services.store.takes_writes()}
        return web.json_response(facts, status=200 if all(facts.values()) else 503)

    async def metrics(_request: web.Request) -> web.Response:
        return web.Response(body=generate_latest(registry), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/health", health), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, "127.0.0.1", port).start()
        except OSError as error:
            raise SettingsError(f"`metrics_port` {port} cannot be used: {error.strerror}. Choose another.") from error
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await runner.cleanup()
