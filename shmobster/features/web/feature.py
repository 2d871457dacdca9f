"""The tool that reads a pasted link, and its request."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shmobster.call import Call
from shmobster.conversation.message import Code, Text
from shmobster.core.action import Action, Assessment, Outcome, kinds
from shmobster.core.agent.transcript import words_in
from shmobster.core.feature import Feature, Services
from shmobster.core.labels import labelled
from shmobster.core.tool import ChangeArguments, Tool
from shmobster.errors import ActionError
from shmobster.gate import intents
from shmobster.gate.gate import Gate
from shmobster.grant import Grant
from shmobster.offload import off_loop
from shmobster.redaction.hidden import strip_hidden
from shmobster.store.database import Store
from shmobster.store.ledger import Status
from shmobster.text import both_ends

MAX_TEXT = 40_000  # characters that the model is shown
_LINK = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)
_CLOSING = ".,;:!?)]}'*_"  # what prose puts after a link
_WHAT_HAPPENS = "One GET request, with no cookies or credentials. The page's text goes to the model."


class ReadLinkArguments(ChangeArguments):
    """Read a web page whose link someone pasted in this thread. It waits for a trusted user's approval."""

    url: str


@dataclass(frozen=True)
class WebServices:
    """What reading a link takes."""

    gate: Gate
    store: Store


@dataclass(frozen=True)
class ReadLink(Action[WebServices]):
    """Only a pasted address will do, so the model cannot put the channel's data in one."""

    url: str

    kind = "web"
    trusted_only = True
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"read {self.url}"

    async def assess(self, call: Call, services: WebServices, ahead: Sequence[Action[Any]]) -> Assessment:
        from shmobster.features.web.page import checked_url  # most channels never need an HTTP client for this

        url = checked_url(self.url, call)
        links = {link for words in words_in(services.store, call.place) for link in _LINK.findall(words)}
        if not any(_is_same(self.url, link) for link in links):
            raise ActionError("nobody has pasted that exact link in this thread. Ask them to")
        verdict = services.gate.decide(call, intents.PageRead(url.raw_host or ""))
        return Assessment(self, verdict, (Code(str(url)), Text(_WHAT_HAPPENS)))

    async def perform(self, call: Call, services: WebServices, grant: Grant) -> Outcome:
        from shmobster.features.web.page import fetch, text_of

        page = await fetch(self.url, call)
        text = await off_loop(call.place.channel, lambda: services.store.redactor.redact(strip_hidden(text_of(page))))
        headline = f"Read {len(text):,} characters."
        # The page is for the model: the thread has its link.
        return Outcome(Status.DONE, headline, labelled("web_page", both_ends(text, MAX_TEXT)), posted=True)


def _is_same(url: str, pasted: str) -> bool:
    url, pasted = (one.partition("#")[0] for one in (url, pasted))
    return pasted.startswith(url.rstrip("/")) and not pasted.removeprefix(url.rstrip("/")).strip(_CLOSING + "/")


def build(services: Services) -> Feature:
    return Feature(
        tools=[Tool.of("read_link", ReadLinkArguments, lambda given, _: ReadLink(given.url.strip()), option="web")],
        actions=kinds(WebServices(services.gate, services.store), ReadLink),
    )
