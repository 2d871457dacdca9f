"""Sets aside what a command with no card planted for git to run."""

import anyio
import anyio.to_thread

from shmobster.sandbox.plan import Plan


async def clean_up(plan: Plan) -> list[str]:
    """Set aside new hooks and config, and return a note that names them."""
    if plan.survey is None:
        return []
    with anyio.CancelScope(shield=True):
        paths = await anyio.to_thread.run_sync(
            plan.directory.repositories.quarantine_hooks, plan.survey, plan.layout.hidden
        )
    names = ", ".join(paths[:10])
    return [f"Git's hooks and config change only with a card, so these were set aside: {names}"] if paths else []
