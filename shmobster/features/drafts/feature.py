"""The tools and verbs of drafts, and the hooks that keep a thread in its own."""

from functools import partial

from pydantic import Field

from shmobster.call import Call
from shmobster.conversation.incoming import Event
from shmobster.conversation.message import Text
from shmobster.core.action import kinds
from shmobster.core.diff_card import shown
from shmobster.core.feature import Chore, Feature, Services
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.core.tool import Arguments, ChangeArguments, Tool
from shmobster.core.verb import ID, Verb, VerbCall
from shmobster.errors import ActionError
from shmobster.features.drafts.applying import NO_CHANGES, NO_DRAFT, ApplyDraft, Undo, withheld_note
from shmobster.features.drafts.changes import draft_changes
from shmobster.features.drafts.commands import InDraft, SharedCheckout
from shmobster.features.drafts.lifetime import Discard, StartBranch
from shmobster.features.drafts.making import Maker
from shmobster.features.drafts.pruning import DAY, Pruner
from shmobster.features.drafts.services import DraftServices
from shmobster.features.drafts.usage import Usage
from shmobster.features.drafts.worktrees import rescue, rescue_all
from shmobster.grant import Grant
from shmobster.sandbox.job import Job
from shmobster.text import counted

PRUNE_SECONDS = 600


class StartBranchArguments(Arguments):
    """Give this thread a draft: a private copy of the project, on a git branch from the freshly fetched base. It needs
    no card. Call it before you edit. A branch that exists is carried on. Use it in place of `git fetch`: a second call
    keeps your work, and fetches the base and the branch again."""

    name: str
    start: str = Field(default="", description="Where a new branch starts, if not at the project's base branch.")


class ApplyDraftArguments(ChangeArguments):
    """Offer this thread's draft for the channel's directory. One card shows the diff of all its changes, committed or
    not. Remove scratch files first. Files that git ignores, such as installed packages, are not applied."""

    summary: str = Field(
        default="", description="Shown above the diff: how you tested it, and anything that it leaves open."
    )


async def diff(services: DraftServices, said: VerbCall) -> None:
    """Show what the thread's draft has changed."""
    call = said.call
    await rescue(services, call)
    try:
        if not (site := services.maker.site(call)):
            raise ActionError(NO_DRAFT)
        services.maker.touch(site.draft)
        changes, withheld = await draft_changes(site)
        if not changes:
            raise ActionError(f"{NO_CHANGES}. {withheld_note(withheld)}")
        parts = await shown(call, services.workspace, services.store.redactor, changes)
    except ActionError as error:
        text = services.workspace.explain(call, error).rstrip(". ")
        await said.reply(f"{text[:1].upper()}{text[1:]}.")
        return
    branch = f", on {site.draft.branch}," if site.draft.branch else ""
    headline = f"This thread's draft{branch} changes {counted(len(changes), 'file')}. {withheld_note(withheld)}"
    await said.reply([Text(headline.strip()), *parts])


async def apply(said: VerbCall) -> None:
    """Open the card that writes the thread's draft to the channel's directory."""
    await said.submit(ApplyDraft())


def _in_draft(services: DraftServices, call: Call, job: Job) -> Job:
    if not (draft := services.drafts.of(call)):
        return job
    services.maker.touch(draft)
    return services.drafts.inside(job, draft, call)


async def _before_change(services: DraftServices, call: Call, grant: Grant) -> list[str]:
    return await services.maker.ensure(call) if grant.draft else []


async def _references(services: DraftServices, _event: Event, call: Call) -> list[Reference]:
    """Between turns a person may have made or dropped the draft."""
    moved, draft = await rescue(services, call), services.drafts.of(call)
    branch = f", which was started on the branch {draft.branch}" if draft and draft.branch else ""
    text = f"This thread works in its draft{branch}. {moved}".strip() if draft else moved
    return [Reference("this thread's draft", text and labelled("draft", text))]


def build(services: Services) -> Feature:
    drafts, store = services.drafts, services.store
    maker = Maker(drafts, services.workspace, services.setups, store.clock, lambda call: pruner.make_room(call))
    hosts, usage = services.features.command_hosts, Usage(drafts.home)
    own = DraftServices(services.gate, services.workspace, store, services.approvals, drafts, maker, hosts, usage)
    pruner: Pruner = Pruner(own, services.settings, services.outbox)

    def has_drafts(call: Call) -> bool:
        return call.config.confined and call.policy.mode != "read-only"

    return Feature(
        tools=[
            Tool.of(
                "start_branch", StartBranchArguments, lambda given, _: StartBranch(given.name, given.start), has_drafts
            ),
            Tool.of("apply_draft", ApplyDraftArguments, lambda given, _: ApplyDraft(account=given.summary), has_drafts),
        ],
        verbs=[
            Verb("diff", "show what this thread's draft has changed", "diff", partial(diff, own)),
            Verb("apply", "offer the draft for the channel's directory", "apply", apply),
            Verb("discard", "drop this thread's draft", "discard", lambda said: said.submit(Discard())),
            Verb(
                "undo ID",
                "offer to reverse an applied draft",
                rf"undo\s+(?!(?:it|that|this|all|everything)$){ID}",
                lambda said: said.submit(Undo(request=said.arguments[0].lower())),
            ),
        ],
        actions=kinds(own, StartBranch, Discard, ApplyDraft, Undo),
        command_checks=[InDraft(own), SharedCheckout(own)],
        job_filters=[partial(_in_draft, own)],
        before_actions=[partial(rescue, own)],
        before_change=[partial(_before_change, own)],
        references=[partial(_references, own)],
        erasers=[pruner.erase],
        chores=[
            Chore(DAY, partial(rescue_all, own, services.settings), at_start=True, per_door=False),
            Chore(PRUNE_SECONDS, pruner.prune),
        ],
    )
