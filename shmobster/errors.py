"""The failures that shmobster explains to people. Each message names the cause and, where known, the fix."""


class ShmobsterError(Exception):
    pass


class SettingsError(ShmobsterError):
    """A config or policy file cannot be used."""


class StoreError(ShmobsterError):
    """The store cannot be opened or written."""


class StoreUnavailableError(StoreError):
    """The disk is full, failing or locked. The same write may work later."""


class StoreBusyError(StoreUnavailableError):
    """Another program is writing to the store."""


class SandboxError(ShmobsterError):
    """A command could not be confined, so it did not run."""


class DoorError(ShmobsterError):
    """Slack or the terminal refused something, and trying again would not help."""


class VendorError(ShmobsterError):
    """No model could answer."""


class TooLongError(VendorError):
    """No model could answer, but one might if the history took no more than `room` bytes."""

    def __init__(self, message: str, room: int) -> None:
        super().__init__(message)
        self.room = room


class ActionError(ShmobsterError):
    """An action or a tool cannot do what was asked."""


def first_cause(error: BaseException) -> BaseException:
    """The error itself, without the groups that task groups wrap it in."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
