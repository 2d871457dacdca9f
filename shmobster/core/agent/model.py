"""Asks the model for its next step: with the thread's own preamble, all that is new, and a history that fits."""

from collections.abc import Sequence
from dataclasses import replace

from shmobster.call import Call
from shmobster.core.agent.facts import request_news, surroundings
from shmobster.core.agent.preamble import Preamble
from shmobster.core.agent.toolbox import Toolbox
from shmobster.core.agent.transcript import Row, Transcript, version_of
from shmobster.core.feature import Services
from shmobster.waterfall.history import Question, Reply


class Model:
    """The model, as one turn sees it."""

    def __init__(self, transcript: Transcript, toolbox: Toolbox, services: Services) -> None:
        self._transcript, self._toolbox, self._services = transcript, toolbox, services
        self._preamble = Preamble.stored(services.store, transcript.preamble) if transcript.preamble else None

    def tell(self, call: Call, rows: Sequence[Row] = (), told: dict[str, str] | None = None) -> None:
        """Add to the transcript whatever facts have changed, and then these rows."""
        services, transcript = self._services, self._transcript
        references = [surroundings(services.workspace.directory(call), services.store.clock())]
        references += self._preamble_now(call).as_references() if self._preamble else []
        changed, versions = transcript.news(references)
        reports, states = request_news(call, transcript, services.approvals.requests)
        with services.store.transaction():
            transcript.add([*changed, *reports, *rows], versions | states | (told or {}))
            if self._preamble is None:
                self._renew_preamble(call)

    async def ask(self, call: Call, *, must_answer: bool) -> Reply:
        """The next reply. Raises VendorError."""
        transcript, waterfall = self._transcript, self._services.waterfall
        transcript.follow_erasures()
        return await waterfall.complete(replace(self._question(call), must_answer=must_answer))

    def _question(self, call: Call) -> Question:
        assert self._preamble, "`tell` comes first"
        system, tools = self._preamble.system, self._preamble.tools
        return Question(system, self._transcript.history, call.place.channel, call.key, tools)

    def _preamble_now(self, call: Call) -> Preamble:
        return Preamble.of(call, self._services.settings.spine, self._toolbox.specs(call))

    def _renew_preamble(self, call: Call) -> None:
        """Use today's system prompt and tools from here on, in place of the messages that amended the old ones."""
        store, transcript, preamble = self._services.store, self._transcript, self._preamble_now(call)
        versions = {one.topic: version_of(one.text) for one in preamble.as_references()}
        gone = {one.topic: "" for one in self._preamble.as_references()} if self._preamble else {}
        with store.transaction():
            transcript.rewrite([row for row in transcript.rows if row.topic not in versions])
            transcript.add([], gone | versions, preamble.save(store))
        self._preamble = preamble
