"""What a channel may do, in words made from its policy: for `help`, for cards and for the model."""

from collections.abc import Iterable, Iterator

from shmobster.gate.allow import patterns
from shmobster.gate.credentials import AWS, credential_names, delivery, programs_for
from shmobster.grant import Grant
from shmobster.settings.config import Config
from shmobster.settings.delivery import Delivery
from shmobster.settings.policy import Policy


def describe_policy(config: Config, policy: Policy) -> list[str]:
    """The channel's rules, a sentence or two at a time."""
    confined = config.sandbox != "none"
    facts = _who_is_asked(config, policy) if confined else _without_a_sandbox(policy)
    return [*facts, *_scope(policy, confined), *_credentials(policy, confined), *_approvals(config, policy)]


def describe_grant(config: Config, policy: Policy, grant: Grant) -> str:
    """What an approved command gets, for its card."""
    credentials = f"Credentials: {_granted(config, policy, grant) or 'none'}."
    if config.sandbox == "none":
        return f"UNCONFINED: no sandbox. It can read, change and reach all that the bot's account can. {credentials}"
    places = [*(_places(policy) if grant.network else ()), *(["the package registries"] if grant.registries else ())]
    files = "can change" if grant.writable else "can only read"
    where = "this thread's draft" if grant.draft else "this channel's directory"
    return f"It {files} {where}. Network: {', '.join(places) or 'none'}. {credentials}"


def _granted(config: Config, policy: Policy, grant: Grant) -> str:
    names = [*grant.credentials, *([AWS] if grant.aws else [])]
    real = [name for name in names if not config.confined or delivery(name, policy) is Delivery.DIRECT]
    groups = ((real, "the real value"), ([name for name in names if name not in real], "by placeholder"))
    return "; ".join(f"{', '.join(_label(name, policy) for name in group)} ({how})" for group, how in groups if group)


def _label(name: str, policy: Policy) -> str:
    return f"AWS profile {policy.aws_profile}" if name == AWS and policy.aws_profile else name


def _who_is_asked(config: Config, policy: Policy) -> Iterator[str]:
    yield "Commands that are proved to be reads run at once, in a read-only sandbox."
    if policy.mode == "read-only":
        yield "This channel is read-only: any other command, and any file edit, is refused with no card."
    elif policy.mode == "draft":
        yield (
            "Draft mode: other commands and file edits also run at once, in the thread's draft, a private copy of "
            "/workspace that its first change makes. One that is known to need credentials or more of the network "
            "than the package registries, or asks for them, waits for approval."
        )
    elif policy.mode == "free":
        yield (
            "Free mode: other commands and file edits also run at once and may change /workspace, with no network "
            "and no credentials. One that is known to need those, asks for them, or changes git's config or hooks "
            "waits for approval."
        )
    else:
        yield "Any other command, and any file edit, waits for approval" + (
            ", unless it is allowed below." if patterns(policy.allow) or policy.allow_edits else "."
        )
    if policy.mode == "gated":
        yield (
            "`start_branch` needs no card and gives the thread a draft, a private copy of /workspace. An approver can "
            "allow all of a draft's changes with one click, so start there for any task of several changes."
        )
    if policy.mode != "read-only":
        yield "Work leaves a draft only by a card that shows its diff. A draft keeps its /tmp and $HOME."
        if policy.setup:
            yield f"A new draft already holds what this made: `{policy.setup}`."
        if allowed := [pattern.text for pattern in patterns(policy.allow)]:
            yield (
                f"These commands need no card, and may use this channel's network: {_listed(allowed)}. That does not "
                "cover what is chained to them, substituted or redirected, nor changes to git's config or hooks."
            )
        if policy.allow_edits:
            kept = "git's own files and those that the verifier relies on" if policy.verify else "git's own files"
            yield f"The edit tools need no card for {_listed(policy.allow_edits)}, except for {kept}."
    yield (
        "Some reads wait too: those that reveal a secret, could expose a credential or go to a host that is not "
        "plainly listed, and an inventory of the machine (OS, hardware, accounts, processes, installed programs) "
        f"{'if a guest asked' if policy.host_view else 'unless a trusted user asked'}."
    )
    if config.yolt:
        yield "Any command that the second opinion, voitta-yolt, calls unsafe waits as well."
    if policy.host_view:
        yield (
            "Reads such as `ps`, `ss`, `df`, `du`, `systemctl`, `journalctl` and `dig` see the machine itself, but not "
            "the content of its files. Run them apart from changes and from anything that uses the network. `du` "
            "leaves out the folders that it may not list, so do not hide its errors."
        )
    else:
        yield "`ps`, `ss`, `df` and the like describe the sandbox, never the machine or its services."
    yield "A read behind `ssh HOST` or `kubectl exec POD --` is a read too, unless it may show a secret there."


def _without_a_sandbox(policy: Policy) -> Iterator[str]:
    yield "There is no sandbox here. Every command, even a read, waits for approval and then runs unconfined."
    if policy.mode == "read-only":
        yield "This channel is read-only: a command that is not proved to be a read is refused with no card."


def _scope(policy: Policy, confined: bool) -> Iterator[str]:
    if confined:
        mounts = f", {len(policy.mounts)} extra read-only path(s)" if policy.mounts else ""
        yield (
            f"Commands see this channel's directory as /workspace, a $HOME of the channel's own{mounts}, its skills "
            "and the system's programs. Other files on the machine are out of sight."
        )
        yield "/tmp is emptied after each command, except in a draft. Keep backups in /workspace or $HOME."
        yield "Without a card, secret files such as `.env` show their names but not their values, and are read-only."
        if policy.exclude:
            yield f"Unreadable, even when approved: {_listed(policy.exclude)}."
        installs = "" if policy.mode == "read-only" else " An approved install also reaches the package registries."
        yield f"Network: {', '.join(_places(policy)) or 'none'}.{installs}"
    elif policy.hosts:
        yield f"Hosts in scope: {_listed(policy.hosts)}."
    yield f"GitHub repos in scope for git and gh: {_listed(policy.github_repos) or 'none'}."
    yield "A command aimed at any other host, repo or AWS profile is refused with no card. No approval widens that."
    if policy.verify and policy.verify.required:
        yield "Commands that push or open a pull request are refused: a fix needs a countersigned receipt."


def _places(policy: Policy) -> list[str]:
    github = ["GitHub"] if policy.github_repos else []
    hosts = dict.fromkeys((*policy.hosts, *(host for one in policy.credentials.values() for host in one.hosts)))
    return [*(f"`{host}`" for host in hosts), *github, *(["AWS"] if policy.aws_profile else [])]


def _credentials(policy: Policy, confined: bool) -> Iterator[str]:
    names = credential_names(policy)
    real = [name for name in names if not confined or delivery(name, policy) is Delivery.DIRECT]

    def described(name: str) -> str:
        hosts = policy.credentials[name].hosts if name in policy.credentials else ()
        uses = [*programs_for(name, policy), *hosts] if confined else []
        return f"{_label(name, policy)} (for {', '.join(uses)})" if uses else _label(name, policy)

    if not names:
        yield "This channel has no credentials."
    if placeholders := [described(name) for name in names if name not in real]:
        yield (
            f"Credentials that commands hold only as placeholders: {'; '.join(placeholders)}. Use each as if it were "
            "real: the proxy puts the value in a login header, for its own hosts. A read can only read with it."
        )
    if real:
        yield (
            f"Credentials whose real value a command holds: {'; '.join(map(described, real))}. An approved command "
            "gets one if it starts one of its programs, if it or a script that it names mentions it, or by `approve "
            "ID with NAME`."
        )
    if real and confined:
        yield "To use one with no card, run its program alone or piped to plain filters, with no variables or globs."
    if names:
        yield "An install gets no credentials, so run it as a command of its own."


def _approvals(config: Config, policy: Policy) -> Iterator[str]:
    if not config.trusted_users and not policy.approvers:
        yield "No approvers are listed, so nobody in Slack can approve."
    else:
        who = "Trusted users and this channel's own approvers" if policy.approvers else "Only trusted users"
        yield f"{who} approve{'' if policy.self_approval else ', and never their own request'}."
        if policy.approvals > 1:
            yield f"Each card takes {policy.approvals} different people."
    yield (
        f"A card stays open for {config.approval_hours:g} h, and is void if the policy, the code that it runs, or a "
        f"ref or remote that it uses changes first. A command may take {policy.timeout:g} s."
    )


def _listed(items: Iterable[str]) -> str:
    return ", ".join(f"`{item}`" for item in items)
