"""The two requests of a fix: to verify its branch, and to countersign the receipt."""

import logging
from dataclasses import dataclass, replace

from shmobster.actions.branching import check_ref
from shmobster.conversation.message import Code, Text
from shmobster.errors import ActionError, DoorError
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.receipts import render
from shmobster.receipts.book import Book
from shmobster.receipts.git import Bench, resolve
from shmobster.receipts.github import MAX_BODY, Repo
from shmobster.receipts.receipt import Finding, Receipt
from shmobster.receipts.verifier import Claim, Verifier
from shmobster.requests.action import Action, Assessment, Outcome, Status
from shmobster.requests.context import Context
from shmobster.sandbox.job import Job
from shmobster.settings.verify import Verify

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class VerifyBranch(Action):
    branch: str
    repro: str
    commit: str = ""  # set by `assess`

    kind = "verify"
    buttons = ("Approve", "Deny")

    @property
    def summary(self) -> str:
        return f"verify {self.branch} with {self.repro}"

    async def assess(self, context: Context) -> Assessment:
        verify = _settings(context)
        check_ref(self.branch)
        if self.branch == verify.base:
            raise ActionError(f"{verify.base} is the base. A fix needs a branch of its own")
        if context.by_model and len(Book(context).failed_attempts()) >= verify.attempts:
            raise ActionError(f"all {verify.attempts} attempts are used. Say what still fails; a person must ask again")
        if not (commit := await _commit_of(self.branch, context)):
            raise ActionError(f"there is no branch {self.branch}")
        verdict = Verdict(Decision.RUN, "the policy names this command")
        if self.repro.strip() != verify.suite.strip():
            judged = context.services.gate.judge(self.repro, context.policy, context.asker)
            verdict = Verdict(judged.decision, judged.reason)
        what = (
            f"Verify {self.branch} at {commit[:12]}, on clean copies with no network or credentials. Regression test:"
        )
        return Assessment(replace(self, commit=commit), verdict, (Text(what), Code(self.repro, "bash")))

    async def recheck(self, context: Context) -> str | None:
        moved = await _commit_of(self.branch, context) != self.commit
        return f"{self.branch} has moved since the card was shown" if moved else None

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        book = Book(context)
        earlier = book.made_here()
        receipt = earlier or book.add(await self._prove(context))
        await context.say(render.summary(receipt), "receipt")
        await _attach(receipt, context, maybe_sent=earlier is not None)
        headline, facts = f"{render.title(receipt)}.", render.facts(receipt)
        if receipt.verdict is Finding.PASS:
            offered = await offer(receipt, context)
            if offered.status is Status.REFUSED:
                await context.say([Text(f"It cannot be countersigned. {offered.headline}")], "no-card")
            next_step = "An approver now has a card to countersign it, which pushes it and opens the pull request."
            notes = (*facts, next_step if offered.status is Status.WAITING else offered.headline)
            return Outcome(Status.DONE, headline, notes=notes, posted=True)
        left = _settings(context).attempts - len(book.failed_attempts())
        order = f"Fix this on {self.branch}, commit, and call submit_branch again. Attempts left: {left}."
        notes = (
            *facts,
            f"Regression test: {receipt.repro}",
            order if left > 0 else "No attempts are left. Say what still fails.",
        )
        return Outcome(Status.FAILED, headline, render.last_run(receipt), notes, posted=True, work_order=left > 0)

    async def recover(self, context: Context, grant: Grant) -> Outcome:
        """The verifier changes nothing, so it can simply run again."""
        return await self.perform(context, grant)

    async def _prove(self, context: Context) -> Receipt:
        verify, repo = _settings(context), await Repo.of(context)
        async with Bench.open(context.services.sandbox, _job(context), self.commit) as bench:
            # GitHub's base, where there is one: the proposer can commit to the local one.
            base = await (bench.fetch(repo.remote, verify.base) if repo else _commit_of(verify.base, context))
            if not base:
                raise ActionError(f"There is no branch {verify.base}, the base that this channel's policy names.")
            claim = Claim(self.branch, self.commit, verify.base, base, self.repro, repo.name if repo else "")
            return await Verifier(claim, verify, bench, context.services.store.redactor, context.progress).prove()


@dataclass(frozen=True)
class Countersign(Action):
    receipt: str

    kind = "countersign"
    buttons = ("Countersign", "Deny")
    reports_back = False

    @property
    def summary(self) -> str:
        return f"countersign receipt {self.receipt}"

    async def assess(self, context: Context) -> Assessment:
        receipt = self._receipt(context)
        if why := await self.recheck(context):
            raise ActionError(why)
        if not receipt.repo:
            raise ActionError("this channel's policy has no `github_repos` to push to")
        if not Repo(receipt.repo, context).token_name:
            raise ActionError("this channel's policy has no GH_TOKEN among its `credentials`")
        what = (
            f"Receipt {receipt.id} passed. Countersigning pushes commit {receipt.commit} to {receipt.repo} "
            f"as {receipt.branch}, and opens a pull request against {receipt.base} with the receipt in it."
        )
        verdict = Verdict(Decision.PARK, "only an approver can countersign")
        return Assessment(self, verdict, (Text(what), Code(receipt.diffstat)))

    async def recheck(self, context: Context) -> str | None:
        receipt = self._receipt(context)
        if receipt.verdict is not Finding.PASS:
            return f"receipt {receipt.id} did not pass, and only a passing receipt can be countersigned"
        if (newest := Book(context).of_branch(receipt.branch)[-1]).id != receipt.id:
            return f"receipt {newest.id} supersedes {receipt.id}"
        if await _commit_of(receipt.branch, context) != receipt.commit:
            return f"{receipt.branch} has moved since {receipt.commit[:12]} was verified"
        return None

    async def perform(self, context: Context, grant: Grant) -> Outcome:
        return await self._land(context, resumed=False)

    async def recover(self, context: Context, grant: Grant) -> Outcome:
        """GitHub is asked what was done, and each step is skipped if it was."""
        return await self._land(context, resumed=True)

    async def _land(self, context: Context, *, resumed: bool) -> Outcome:
        receipt = self._receipt(context)
        repo = Repo(receipt.repo, context)
        async with Bench.open(context.services.sandbox, _job(context), receipt.commit) as bench:
            base, pushed = await bench.remote_heads(repo.remote, receipt.base, receipt.branch)
            stale = base != receipt.base_commit and not (resumed and pushed == receipt.commit)
            if not stale and pushed != receipt.commit:
                if pushed and pushed not in [earlier.commit for earlier in Book(context).of_branch(receipt.branch)]:
                    raise ActionError(
                        f"Nothing was pushed: {repo.name} already has a branch {receipt.branch}, at a commit with no "
                        "receipt. Give the fix another branch name."
                    )
                await bench.push(repo.remote, receipt.commit, receipt.branch, replaces=pushed)
            subject = await bench.subject(receipt.commit)
        if stale:
            moved = f"{receipt.base} has moved since receipt {receipt.id}, so nothing was pushed."
            await context.say([Text(f"{moved} Verifying again.")], "moved")
            again = VerifyBranch(receipt.branch, receipt.repro, receipt.commit)
            outcome = await again.perform(context.within("again"), Grant())
            return replace(outcome, headline=f"{moved} {outcome.headline}")
        url = await self._open_pull_request(receipt, repo, subject, context)
        return Outcome(Status.DONE, f"Pushed {receipt.commit[:12]} to {repo.name}. Pull request: {url}")

    async def _open_pull_request(self, receipt: Receipt, repo: Repo, subject: str, context: Context) -> str:
        signer = context.approver.id if context.approver else ""
        signed = f"Asked for by `{context.asker.id}`, and countersigned by `{signer}`.\n\n"
        body = (signed + render.markdown(receipt, MAX_BODY - 2000))[:MAX_BODY]
        title = context.conceal(subject)[:200] or receipt.branch
        try:
            return await repo.publish(receipt.branch, receipt.base, title, body, mark=render.title(receipt))
        except ActionError as error:
            retry = f"`countersign {receipt.id}` offers it again."
            raise ActionError(
                f"The commit is pushed, but its pull request is not confirmed. {error} {retry}"
            ) from error

    def _receipt(self, context: Context) -> Receipt:
        if receipt := Book(context).get(self.receipt):
            return receipt
        raise ActionError(f"this channel has no receipt {self.receipt}")


async def offer(receipt: Receipt, context: Context) -> Outcome:
    """Show the card that countersigns a receipt."""
    context = context.within("countersign")
    Book(context).set_card_key(receipt, context.within(0).key)
    return await context.services.desk.submit(Countersign(receipt.id), context)


async def _attach(receipt: Receipt, context: Context, *, maybe_sent: bool) -> None:
    outbox, name = context.services.outbox, render.file_name(receipt)
    try:
        posts = await outbox.thread(context.place) if maybe_sent else ()
        if not any(file.name == name for post in posts if post.is_own for file in post.attachments):
            await outbox.upload(context.place, name, render.markdown(receipt).encode())
    except DoorError as error:
        log.warning("Receipt %s could not be attached: %s", receipt.id, error)


def _settings(context: Context) -> Verify:
    if context.policy.verify is None:
        raise ActionError("this channel's policy has no `verify` section")
    if context.policy.mode == "read-only":
        raise ActionError("this channel is read-only, and verifying runs the project's code")
    if context.config.sandbox == "none":
        raise ActionError("the verifier needs the sandbox, and the config says `sandbox: none`")
    return context.policy.verify


def _job(context: Context) -> Job:
    return Job("", context.config, context.policy, fresh_home=True)


async def _commit_of(branch: str, context: Context) -> str:
    names = (f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
    return await resolve(context.services.sandbox, _job(context), *names)
