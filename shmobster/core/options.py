"""Options: what an approver may add to an approval, as in `approve ID for draft`."""

from collections.abc import Sequence
from dataclasses import dataclass

from shmobster.errors import ActionError


@dataclass(frozen=True)
class Option:
    """One thing that a card offers on top of a plain approval."""

    phrase: str  # two words, typed after the request's id: "for draft", "with STRIPE_KEY"
    meaning: str  # all that choosing it adds, to follow the phrase on the card: "also hands over STRIPE_KEY"
    button: str = ""  # its button's label, if it has one


def read_choice(typed: str, offered: Sequence[Option]) -> tuple[str, ...]:
    """The offered phrases that the words name. `with A, B` is short for `with A with B`."""
    phrases = [option.phrase for option in offered]
    leads = {phrase.split()[0] for phrase in phrases}
    words = [word for word in typed.replace(",", " ").split() if word.lower() != "and"]
    lead, named = "", []
    for position, word in enumerate(words, 1):
        if word.lower() in leads and position < len(words):
            lead = word.lower()
        else:
            named.append(f"{lead} {word}")
    by_spelling = {phrase.lower(): phrase for phrase in phrases}
    chosen = [name if name in phrases else by_spelling.get(name.lower(), "") for name in named]
    if not all(chosen):
        offers = ", ".join(f"`{phrase}`" for phrase in phrases) or "only a plain approval"
        raise ActionError(f"This card does not offer `{' '.join(words)}`. It offers {offers}.")
    return tuple(dict.fromkeys(chosen))
