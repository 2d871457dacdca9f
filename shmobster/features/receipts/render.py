"""A receipt in words: for the thread, the model, the terminal and a pull request."""

import re

from shmobster.conversation.message import Code, Heading, Part, Text
from shmobster.features.receipts.receipt import Finding, Receipt, Run

_VERDICTS = {Finding.PASS: "passed", Finding.FAIL: "failed", Finding.REFUSED: "refused"}
_IN_THREAD = 2500  # characters of a diff or an output; the attached receipt has the rest
_FOR_MODEL = 24_000


def title(receipt: Receipt) -> str:
    return f"Receipt {receipt.id}".strip() + f": {_VERDICTS[receipt.verdict]}"


def file_name(receipt: Receipt) -> str:
    return f"receipt-{receipt.id}.md"


def facts(receipt: Receipt) -> list[str]:
    return [
        f"{receipt.reason[:1].upper()}{receipt.reason[1:]}.",
        f"Branch: {receipt.branch} at {receipt.commit}",
        f"Base: {receipt.base} at {receipt.base_commit}",
        *([f"Tests written by the proposer: {', '.join(receipt.proposers_tests)}"] if receipt.proposers_tests else []),
        *([f"Supersedes receipt {receipt.supersedes}"] if receipt.supersedes else []),
    ]


def summary(receipt: Receipt) -> list[Part]:
    parts: list[Part] = [Heading(title(receipt)), Text("\n".join(facts(receipt)))]
    if receipt.runs:
        parts.append(
            Code("\n".join(f"{run.title}: exit code {run.exit_code}\n  $ {run.command}" for run in receipt.runs))
        )
    if receipt.diffstat:
        parts.append(Code(_ends(receipt.diffstat, _IN_THREAD)))
    if receipt.verdict is Finding.PASS:
        parts.append(Code(_ends(receipt.diff, _IN_THREAD), "diff"))
    elif receipt.runs and receipt.runs[-1].output.strip():
        parts.append(Code(_ends(receipt.runs[-1].output, _IN_THREAD)))
    return parts


def last_run(receipt: Receipt) -> str:
    """The run that decided it, for the model."""
    return _transcript(receipt.runs[-1], _FOR_MODEL) if receipt.runs else ""


def markdown(receipt: Receipt, limit: int | None = None) -> str:
    """The whole receipt; with a limit, its long parts lose their middles. All that the branch wrote is fenced."""
    each = limit // (2 * len(receipt.runs) + 5) if limit else None
    sections = [f"## {title(receipt)}", _fenced(_ends("\n".join(facts(receipt)), each))]
    if receipt.files:
        sections += ["### Changed files", _fenced(_ends("\n".join([*receipt.files, "", receipt.diffstat]), each))]
    for run in receipt.runs:
        sections += [f"### {run.title}: exit code {run.exit_code}", _fenced(_transcript(run, each))]
    if receipt.diff:
        sections += ["### Diff", _fenced(_ends(receipt.diff, each and 2 * each), "diff")]
    return "\n\n".join(sections) + "\n"


def _transcript(run: Run, limit: int | None) -> str:
    return _ends("\n".join([f"$ {run.command}", *run.notes, run.output]), limit)


def _ends(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[-(2 * limit // 3) :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out; the whole receipt has them]\n{tail}"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
