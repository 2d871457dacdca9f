"""The chores that watch over the store and the ledger, and the verb that shows the ledger."""

from functools import partial

import anyio.to_thread

from shmobster.core.feature import Chore, Feature, Services
from shmobster.core.outbox import Outbox
from shmobster.core.verb import Verb
from shmobster.features.records.recent import show_recent
from shmobster.store.database import Store, find_damage
from shmobster.store.ledger import Ledger
from shmobster.text import day

_HOUR = 3600


async def check_store(store: Store, outbox: Outbox) -> None:
    """Read the whole store, and stop all changes if it is damaged."""
    if not store.damage and (damage := await anyio.to_thread.run_sync(find_damage, store.path, abandon_on_cancel=True)):
        store.damage = damage
        await outbox.tell_operator(damage)


async def post_head(store: Store, ledger: Ledger, outbox: Outbox) -> None:
    """Post the ledger's head, on each day that follows work. Whoever can rewrite the store cannot rewrite that post."""
    now = store.clock()
    head = ledger.head(before=now - now % (24 * _HOUR))
    if head and now - head.at < 30 * 24 * _HOUR:
        news = (
            f"The ledger's head at the end of {day(head.at)} is {head}. "
            f"To prove that no earlier row has changed since, run: shmobster ledger --verify --head {head}"
        )
        await outbox.tell_operator(news, key=f"ledger-head:{head}")


def build(services: Services) -> Feature:
    store, outbox = services.store, services.outbox
    return Feature(
        verbs=[Verb("ledger", "list what was asked and decided here", "ledger", partial(show_recent, services.ledger))],
        chores=[
            Chore(6 * _HOUR, partial(check_store, store, outbox), per_door=False),
            Chore(_HOUR, partial(post_head, store, services.ledger, outbox), per_door=False),
        ],
    )
