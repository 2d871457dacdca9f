"""Work that starts by itself: a schedule, or an app's alert."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import Field, field_validator

from shmobster.settings.fields import SWITCH_SENDER, Model, NotCutShort, SwitchSpelling, shaped

Say = Annotated[str, Field(pattern=r"\S", max_length=4000), NotCutShort]


class Schedule(Model):
    """Something to say to the bot at set times."""

    cron: str = Field(description='Minute, hour, day, month and weekday, such as "0 9 * * 1-5".')
    timezone: str = Field(default="UTC", description="An IANA name, such as Europe/Berlin.")
    say: Say = Field(description="A request in words, or `$ COMMAND`, which needs no model.")

    @field_validator("cron")
    @classmethod
    def _is_cron(cls, cron: str) -> str:
        from cronsim import CronSim, CronSimError

        if len(fields := cron.split()) != 5:
            raise ValueError('expected five fields (minute, hour, day, month and weekday), such as "0 9 * * 1-5"')
        try:
            next(CronSim(cron, datetime.now()))
        except CronSimError as error:
            raise ValueError(str(error).lower()) from None
        except StopIteration:
            raise ValueError("that time never comes") from None
        return " ".join(fields)

    @field_validator("timezone")
    @classmethod
    def _is_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError("expected the IANA name of a time zone, such as Europe/Berlin") from None
        return name

    @property
    def is_command(self) -> bool:
        """Whether it needs no model."""
        return self.say.lstrip().startswith("$ ")

    def times(self, start: float, *, backwards: bool = False) -> Iterator[float]:
        """Its times after `start`, or before it, in seconds since 1970."""
        from cronsim import CronSim

        moments = CronSim(self.cron, datetime.fromtimestamp(start, ZoneInfo(self.timezone)), reverse=backwards)
        # In the second pass of a repeated hour, cronsim goes on from the first pass, which is over.
        return (at for moment in moments if ((at := moment.timestamp()) > start) != backwards)

    def local(self, at: float) -> str:
        """A time as people in its zone read it."""
        return f"{datetime.fromtimestamp(at, ZoneInfo(self.timezone)):%a %d %b %H:%M %Z}"

    def explain(self) -> str:
        """Its times in words."""
        from cronsim import CronSim

        return f"{CronSim(self.cron, datetime.now()).explain()} ({self.timezone})"


class Alert(Model):
    """An app whose posts start a turn with no mention."""

    source: Annotated[
        str,
        shaped(
            rf"[ABUW](?=.*\d)[A-Z0-9]{{4,}}|{SWITCH_SENDER}",
            "a bot's or an app's id, such as B012ALERTS, and not its name",
        ),
        SwitchSpelling,
    ] = Field(alias="from", description="A bot's or an app's id.")
    say: Say = Field(default="Find the likely cause.", description="What the bot is asked about each alert.")
    per_hour: int = Field(default=6, ge=1, description="The most turns that its alerts start in an hour.")
