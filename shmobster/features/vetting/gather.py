"""Runs checks side by side."""

from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

import anyio

from shmobster.features.vetting.findings import CheckError

T = TypeVar("T")
R = TypeVar("R")


async def each(check: Callable[[T], Awaitable[R]], subjects: Iterable[T]) -> list[R | CheckError]:
    """The results in order. A check that cannot be made leaves its error, and does not end the others."""
    results: dict[int, R | CheckError] = {}

    async def one(index: int, subject: T) -> None:
        try:
            results[index] = await check(subject)
        except CheckError as error:
            results[index] = error

    async with anyio.create_task_group() as group:
        for index, subject in enumerate(subjects):
            group.start_soon(one, index, subject)
    return [results[index] for index in range(len(results))]
