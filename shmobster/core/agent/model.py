"""Asks the model for its next step: with the thread's own preamble, all that is new, and a history that fits."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

from shmobster.call import Call
from shmobster.conversation.message import Footnote
from shmobster.core.agent.compaction import compact
from shmobster.core.agent.facts import request_news, surroundings
from shmobster.core.agent.preamble import Preamble
from shmobster.core.agent.toolbox import Toolbox
from shmobster.core.agent.transcript import Row, Transcript, version_of
from shmobster.core.feature import Services
from shmobster.errors import TooLongError, VendorError
from shmobster.waterfall.history import Prompt, Question, Reply
from shmobster.waterfall.sizing import history_size

_MAX_COMPACTIONS = 3  # for one step, each to a smaller size
_LEAST_ROOM = 3000  # bytes: to fit less than this, a thread would lose all that it knows
_WORDS_CUT = "This thread's messages no longer fit the model's window, so it has only part of the long and old ones."


class Model:
    """The model, as one turn sees it."""

    def __init__(self, transcript: Transcript, toolbox: Toolbox, services: Services) -> None:
        self._transcript, self._toolbox, self._services = transcript, toolbox, services
        self._preamble = Preamble.stored(services.store, transcript.preamble) if transcript.preamble else None
        self._told_of: Preamble | None = None  # the latest that the model has, with its amendments

    def tell(self, call: Call, rows: Sequence[Row] = (), told: dict[str, str] | None = None) -> None:
        """Add to the transcript whatever facts have changed, and then these rows."""
        services, transcript = self._services, self._transcript
        references = [surroundings(services.workspace.directory(call), services.store.clock())]
        now = self._preamble_now(call)
        references += now.references if self._preamble and now is not self._told_of else ()
        changed, versions = transcript.news(references)
        reports, states = request_news(call, transcript, services.approvals.requests)
        with nullcontext() if self._preamble else services.store.transaction():
            transcript.add([*changed, *reports, *rows], versions | states | (told or {}))
            if self._preamble is None:
                self._renew_preamble(now)
        self._told_of = now

    async def ask(self, call: Call, *, must_answer: bool) -> Reply:
        """The next reply. Raises VendorError."""
        transcript, waterfall = self._transcript, self._services.waterfall
        transcript.follow_erasures()
        room = await waterfall.room(self._question(call))
        if history_size(transcript.history) > room >= _LEAST_ROOM:
            await self._compact(call, room)
        compactions = 0
        while True:
            try:
                return await waterfall.complete(replace(self._question(call), must_answer=must_answer))
            except TooLongError as error:
                if (compactions := compactions + 1) > _MAX_COMPACTIONS or error.room < _LEAST_ROOM:
                    raise
                await self._compact(call, error.room)

    def _question(self, call: Call) -> Question:
        assert self._preamble, "`tell` comes first"
        system, tools = self._preamble.system, self._preamble.tools
        return Question(system, self._transcript.history, call.place.channel, call.key, tools)

    def _preamble_now(self, call: Call) -> Preamble:
        return Preamble.of(call, self._services.settings.spine, self._toolbox.specs(call))

    def _renew_preamble(self, preamble: Preamble) -> None:
        """Use today's system prompt and tools from here on, in place of the messages that amended the old ones."""
        store, transcript = self._services.store, self._transcript
        versions = {one.topic: version_of(one.text) for one in preamble.references}
        gone = {one.topic: "" for one in self._preamble.references} if self._preamble else {}
        with store.transaction():
            transcript.rewrite([row for row in transcript.rows if row.topic not in versions])
            transcript.add([], gone | versions, preamble.save(store))
        self._preamble = self._told_of = preamble

    async def _compact(self, call: Call, room: int) -> None:
        services, transcript = self._services, self._transcript

        async def summarise(brief: str, record: str) -> str:
            try:
                question = Question(brief, (Prompt(record),), call.place.channel, call.key)
                return services.store.redactor.redact((await services.waterfall.complete(question)).text)
            except VendorError:
                return ""

        call.progress("summarising the earlier steps")
        while True:
            transcript.reload()  # redacted, since a secret that is cut in two is no longer recognised
            before = transcript.rows
            compacted = await compact(before, room, summarise)
            transcript.follow_erasures()
            if transcript.rows is before:  # or else a forgotten note would be written back
                break
        transcript.rewrite(compacted.rows)
        self._renew_preamble(self._preamble_now(call))
        if compacted.cut_words:
            await services.outbox.say(call, [Footnote(_WORDS_CUT)], "cut")
