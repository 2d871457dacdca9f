"""Puts a channel's policy on top of the classifier's reading."""

from shmobster.conversation.incoming import Person
from shmobster.gate.classify import Classifier
from shmobster.gate.reading import Effect
from shmobster.gate.verdict import Decision, Verdict
from shmobster.grant import Grant
from shmobster.settings.config import Config
from shmobster.settings.policy import Policy


class Gate:
    def __init__(self, config: Config) -> None:
        self._config = config
        self.classifier = Classifier()

    def judge(self, command: str, policy: Policy, asker: Person) -> Verdict:
        reading = self.classifier.classify(command)
        if reading.effect is Effect.READ:
            return Verdict(Decision.RUN, reading.reason, changes=False)
        if policy.mode == "read-only":
            return Verdict(Decision.REFUSE, f"this channel is read-only, and {reading.reason}")
        grant = Grant(writable=True, git_config=True, network=True, credentials=tuple(policy.credentials), aws=True)
        return Verdict(Decision.PARK, reading.reason, grant)
