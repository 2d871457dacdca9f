"""A turn with no bot: each call on LiteLLM's Router as it comes, and each command in a bare shell.

The first line of input is JSON with the vendor's `url`, a `request` and the `commands`. Each later line is a number of
turns to take at once, whose seconds are printed. It is a process of its own, as the bot is.
"""

import asyncio
import gc
import json
import os
import subprocess
import sys
import time
from typing import Any


async def main(url: str, request: dict[str, Any], commands: list[str]) -> None:
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_OFFLINE_MODE="true", LITELLM_MODE="PRODUCTION")
    import litellm

    deployment = {"model_name": "m", "litellm_params": {"model": "openai/first", "api_key": "none", "api_base": url}}
    router = litellm.Router(model_list=[deployment], num_retries=0)

    async def turn() -> None:
        await router.acompletion(model="m", **request)
        for command in commands:
            subprocess.run(["bash", "-c", command], capture_output=True, check=True)
            await router.acompletion(model="m", **request)

    while count := await asyncio.to_thread(sys.stdin.readline):
        gc.freeze()  # the bot, too, spares the collector all that LiteLLM loads
        started = time.perf_counter()
        await asyncio.gather(*(turn() for _ in range(int(count))))
        print(time.perf_counter() - started, flush=True)


if __name__ == "__main__":
    asyncio.run(main(**json.loads(sys.stdin.readline())))
