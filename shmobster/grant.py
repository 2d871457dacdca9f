"""What the gate lets one command have. The sandbox and the proxy enforce it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NewCommits:
    """What a card says it will commit or tag before it pushes. Their ids depend on when they are made."""

    bases: tuple[str, ...]  # the existing commits that they may stand on
    trees: tuple[str, ...] = ()  # one for each commit; empty where the card could not show all that it records
    is_tagged: bool = False  # the ref gets a new annotated tag


@dataclass(frozen=True)
class RefUpdate:
    """One change to a remote's refs, as a card showed it."""

    repo: str  # owner/name on GitHub; for any other remote, its host or path
    ref: str  # in full, such as refs/heads/main
    commit: str  # the new object id. All zeros deletes the ref; empty stands for one that the card makes
    new: NewCommits | None = None  # what that one must be. None admits any, as after a rebase or a merge


@dataclass(frozen=True)
class Grant:
    """The default is the least: a read-only directory, no network, no credentials."""

    writable: bool = False  # may change the directory, and remote systems too if it has the network
    git_config: bool = False  # may write git's hooks and config
    network: bool = False  # may reach the channel's hosts
    registries: bool = False  # may also reach the package registries
    credentials: tuple[str, ...] = ()  # names in the policy; never values, since a grant is stored
    aws: bool = False  # its requests are signed with the channel's AWS profile
    aws_keys: bool = False  # holds that profile's real keys, which only an approver can hand over
    isolated: bool = False  # holds real credentials that nobody approved: no dotfile or /proc may help to show them
    pod_commands: tuple[tuple[str, ...], ...] = ()  # the reads that it may run in a pod, though it is not writable
    pushes: tuple[RefUpdate, ...] | None = None  # all that it may push, writable or not. None: anything in scope
    host_view: bool = False  # a read that also sees the machine's processes, ports, disks, services and journal
    draft: bool = False  # what it may change is the thread's draft, which is made if there is none

    @property
    def stays_in_draft(self) -> bool:
        """Whether nothing but the thread's draft can be the worse for it."""
        return self.draft and not (self.network or self.credentials or self.aws)


IN_DRAFT = Grant(writable=True, git_config=True, registries=True, draft=True)
