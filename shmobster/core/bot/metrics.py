"""Health and Prometheus metrics, on loopback only."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager

import anyio
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Metric, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from shmobster.conversation.connection import Connection
from shmobster.core.bot.bot import Bot
from shmobster.errors import SettingsError


class _BotCollector(Collector):
    def __init__(self, bots: Sequence[Bot], connections: Sequence[Connection]) -> None:
        self._bots, self._connections, self._services = bots, connections, bots[0].services

    def is_connected(self) -> bool:
        return all(connection.is_healthy() for connection in self._connections)

    def collect(self) -> Iterator[Metric]:
        running = sum(bot.turns.running.total() for bot in self._bots)
        queued = sum(bot.turns.waiting.total() for bot in self._bots)
        counts = sum((bot.counts for bot in self._bots), Counter[str]())
        counts["socket_reconnects"] = sum(connection.reconnections for connection in self._connections)
        yield GaugeMetricFamily("shmobster_connected", "1 while every door is connected", self.is_connected())
        yield GaugeMetricFamily("shmobster_turns_running", "Turns under way", running)
        yield GaugeMetricFamily("shmobster_turns_waiting", "Turns in the queue", queued)
        waiting = self._services.store.query("SELECT count(*) FROM requests WHERE state = 'waiting'").fetchone()[0]
        yield GaugeMetricFamily("shmobster_requests_waiting", "Open cards", waiting)
        for name in sorted({"events", "turns", "refused_events", *counts}):
            yield CounterMetricFamily(f"shmobster_{name}", name.replace("_", " ").capitalize(), counts[name])
        yield from self._vendors()

    def _vendors(self) -> Iterator[Metric]:
        ready = GaugeMetricFamily("shmobster_vendor_ready", "0 while it cools or is parked", labels=["vendor"])
        calls = CounterMetricFamily("shmobster_vendor_calls", "Calls, by result", labels=["vendor", "result"])
        tokens = CounterMetricFamily("shmobster_vendor_tokens", "Tokens", labels=["vendor", "direction"])
        dollars = CounterMetricFamily("shmobster_vendor_dollars", "Cost of the priced calls", labels=["vendor"])
        for one in self._services.waterfall.counters():
            ready.add_metric([one.vendor], one.ready)
            for result, count in {"answered": one.answers, **one.failures}.items():
                calls.add_metric([one.vendor, result], count)
            tokens.add_metric([one.vendor, "in"], one.input_tokens)
            tokens.add_metric([one.vendor, "out"], one.output_tokens)
            dollars.add_metric([one.vendor], one.dollars)
        yield from (ready, calls, tokens, dollars)


@asynccontextmanager
async def serving_metrics(bots: Sequence[Bot], connections: Sequence[Connection], port: int) -> AsyncIterator[None]:
    """Serve /health and /metrics for the whole process."""
    registry, collector = CollectorRegistry(), _BotCollector(bots, connections)
    registry.register(collector)
    ProcessCollector(registry=registry)

    async def health(_request: web.Request) -> web.Response:
        facts = {"connected": collector.is_connected(), "recording": bots[0].services.store.takes_writes()}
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
