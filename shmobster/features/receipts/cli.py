"""`shmobster verify`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from shmobster.errors import ActionError, ShmobsterError

_EXIT_CODES = {"pass": 0, "fail": 1, "refused": 2}


def verify(
    branch: Annotated[str, typer.Option(help="The fix: a branch, or any revision.")],
    suite: Annotated[str, typer.Option(help="The whole test suite. It must pass at the branch.")],
    repro: Annotated[
        str, typer.Option(help="The regression test, which must fail at the base. Without one, only the suite is run.")
    ] = "",
    repo: Annotated[Path, typer.Option(help="A git checkout. It is only read.")] = Path(),
    base: Annotated[str, typer.Option(help="What the fix is proposed against.")] = "main",
    allow: Annotated[list[str] | None, typer.Option(help="A path that the fix may touch. Default: any.")] = None,
    protect: Annotated[list[str] | None, typer.Option(help="A path that it may not, besides the tests.")] = None,
    dependencies: Annotated[
        list[str] | None, typer.Option(help="An installed folder in the repo. Default: .venv, venv, node_modules.")
    ] = None,
    mount: Annotated[list[Path] | None, typer.Option(help="Another folder that the tests may read.")] = None,
    env: Annotated[list[str] | None, typer.Option(help="NAME=VALUE for the tests.")] = None,
    timeout: Annotated[float, typer.Option(help="Seconds that each command may take.")] = 600,
    as_json: Annotated[bool, typer.Option("--json", help="Print the receipt as JSON.")] = False,
) -> None:
    """Prove that a branch fixes a bug. Exits with 0 for a pass, 1 for a failure and 2 for a refusal."""
    import anyio
    from pydantic import ValidationError

    from shmobster.features.receipts.render import markdown
    from shmobster.features.receipts.standalone import verify_alone
    from shmobster.settings.policy import Policy

    rules = {"suite": suite, "paths": allow, "protected": protect, "dependencies": dependencies}
    settings = {"id": "verify", "cwd": repo, "mounts": mount, "timeout": timeout, "verify": rules}
    try:
        if malformed := [pair for pair in env or () if "=" not in pair[1:]]:
            raise ActionError(f"--env takes NAME=VALUE, not {malformed[0]!r}")
        try:
            policy = Policy.model_validate(settings)
        except ValidationError as error:
            raise ActionError(
                "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            ) from error
        receipt = anyio.run(verify_alone, policy, base, branch, repro, dict(pair.split("=", 1) for pair in env or ()))
    except ShmobsterError as error:
        print(f"shmobster: {error}", file=sys.stderr)
        if as_json:
            print(json.dumps({"verdict": "refused", "reason": str(error), "commit": None}))
        raise typer.Exit(_EXIT_CODES["refused"]) from error
    print(json.dumps(asdict(receipt)) if as_json else markdown(receipt))
    raise typer.Exit(_EXIT_CODES[receipt.verdict])
