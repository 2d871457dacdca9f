"""One draft, with the means to run the bot's own scripts on it."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.core.drafts import Draft, Drafts
from shmobster.core.setups import WRITES
from shmobster.grant import Grant
from shmobster.sandbox.job import Job, Mount
from shmobster.sandbox.workspace import Workspace
from shmobster.settings.live import LiveSettings

OWN = "/run/draft/own"  # where a script finds the folder that it is given to write in
_SECONDS = 600  # a policy's short `timeout` is for commands, and not for copying a large project


@dataclass(frozen=True)
class Site:
    """A draft, which may be unfinished, and the call that works on it."""

    call: Call
    draft: Draft
    drafts: Drafts
    workspace: Workspace

    @property
    def folder(self) -> Path:
        """Where the draft is on this machine."""
        return self.drafts.folder(self.draft)

    def changed(self, **fields: Any) -> "Site":
        """The same site, with some of the draft's fields replaced."""
        return replace(self, draft=replace(self.draft, **fields))

    def in_channel(self, script: str = "") -> Job:
        """A read of the channel's directory that can also see the objects that the draft borrows."""
        return self.drafts.with_objects(own_job(self.call, script), self.draft, self.call)

    def in_draft(self, script: str = "", *, writes: bool = False) -> Job:
        """A job in the draft, without the folders that it shares."""
        job = replace(own_job(self.call, script), grant=WRITES if writes else Grant())
        return self.drafts.inside(job, replace(self.draft, shared=()), self.call)

    def with_shared(self) -> Job:
        """A read of the draft as its commands see it."""
        return self.drafts.inside(own_job(self.call, ""), self.draft, self.call)

    async def trusted(self, job: Job, *arguments: str, writes: str = "", stdin: bytes = b"") -> bytes:
        """Run a script that starts no code of the draft's. It sees secret files as they are.

        `writes` names a part of the draft's folder, which the script finds at OWN.
        """
        mounts = (*job.mounts, *([Mount(self.folder / writes, OWN, writable=True)] if writes else []))
        return await self.workspace.script(replace(job, mounts=mounts, unmasked=True, stdin=stdin), *arguments)


def own_job(call: Call, script: str) -> Job:
    """A read of the channel's directory by one of this feature's scripts."""
    policy = call.policy.model_copy(update={"timeout": max(call.policy.timeout, _SECONDS)})
    return Job(script, call.config, policy, fresh_home=True)


def unasked_call(settings: LiveSettings, place: Place) -> Call:
    """A call for work on a thread's draft that nobody asked for."""
    return Call("drafts", place, Person(""), "", settings.config, settings.policy(place.channel))


def joined(names: Iterable[str]) -> bytes:
    """Names as a script reads them: each ends in a NUL."""
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def split(printed: bytes) -> list[str]:
    """Names as a script printed them."""
    return os.fsdecode(printed).split("\0")[:-1]
