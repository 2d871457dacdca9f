"""What the gate lets one command have. The sandbox enforces it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Grant:
    """The default is the least: a read-only directory, no network, no credentials."""

    writable: bool = False
    git_config: bool = False  # may write git's hooks and config
    network: bool = False  # may reach the channel's hosts
    registries: bool = False  # may also reach the package registries
    credentials: tuple[str, ...] = ()  # names in the policy; never values, since a grant is stored
    aws: bool = False  # gets the channel's AWS profile
    isolated: bool = False  # holds credentials that nobody approved: no hook, dotfile or /proc may help to show them
