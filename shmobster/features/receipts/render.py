"""A receipt in words: for the thread, the model, the terminal and a pull request."""

import html
import re

from shmobster.conversation.message import Code, Heading, Part, Text
from shmobster.features.receipts.receipt import Finding, Receipt, Run
from shmobster.features.receipts.report import listed

_VERDICTS = {Finding.PASS: "passed", Finding.FAIL: "failed", Finding.REFUSED: "refused"}
_IN_THREAD = 2500  # characters of a diff or an output; the attached receipt has the rest
_FOR_MODEL = 24_000
_IN_PULL_REQUEST = 4000
_NAMED = 20  # tests in one line


def title(receipt: Receipt) -> str:
    """Its id and verdict."""
    scope = " (suite only)" if receipt.verdict is Finding.PASS and not receipt.repro else ""
    return f"Receipt {receipt.id}".strip() + f": {_VERDICTS[receipt.verdict]}{scope}"


def file_name(receipt: Receipt) -> str:
    """The name under which the whole receipt is attached."""
    return f"receipt-{receipt.id}.md"


def facts(receipt: Receipt) -> list[str]:
    """What it found, a line each."""
    lists = {
        "Went from failing to passing": receipt.mended,
        "Already failing at the base": receipt.already_failing,
        "Tests written or changed by the proposer": receipt.proposers_tests,
    }
    return [
        f"{receipt.reason[:1].upper()}{receipt.reason[1:]}.",
        f"Branch: {receipt.branch} at {receipt.commit}",
        f"Base: {receipt.base} at {receipt.base_commit}",
        *(f"{label}: {listed(names, _NAMED)}" for label, names in lists.items() if names),
        *([f"Supersedes receipt {receipt.supersedes}"] if receipt.supersedes else []),
    ]


def summary(receipt: Receipt) -> list[Part]:
    """The receipt for the thread. The diff of one that can be countersigned is left to its card."""
    parts: list[Part] = [Heading(title(receipt)), Text("\n".join(facts(receipt)))]
    if receipt.runs:
        parts.append(
            Code("\n".join(f"{run.title}: exit code {run.exit_code}\n  $ {run.command}" for run in receipt.runs))
        )
    if receipt.verdict is Finding.PASS:
        alone = [Code(_ends(receipt.diffstat, _IN_THREAD)), Code(_ends(receipt.diff, _IN_THREAD), "diff")]
        return parts if receipt.repo else [*parts, *alone]
    output = receipt.runs[-1].output if receipt.runs else receipt.diffstat
    return [*parts, Code(_ends(output, _IN_THREAD))] if output.strip() else parts


def last_run(receipt: Receipt) -> str:
    """The run that decided it, for the model."""
    return _transcript(receipt.runs[-1], _FOR_MODEL) if receipt.runs else ""


def for_pull_request(receipt: Receipt) -> str:
    """The short receipt that follows a description, with its logs folded."""
    logs = [
        f"<details><summary>{html.escape(run.title)}: exit code {run.exit_code}</summary>\n\n"
        f"{fenced(_transcript(run, _IN_PULL_REQUEST))}\n\n</details>"
        for run in receipt.runs
    ]
    return "\n\n".join([f"### {title(receipt)}", fenced(_ends("\n".join(facts(receipt)), _IN_PULL_REQUEST)), *logs])


def markdown(receipt: Receipt) -> str:
    """The whole receipt. All that the branch wrote is fenced."""
    sections = [f"## {title(receipt)}", fenced("\n".join(facts(receipt)))]
    if receipt.files:
        sections += ["### Changed files", fenced("\n".join([*receipt.files, "", receipt.diffstat]))]
    for run in receipt.runs:
        sections += [f"### {run.title}: exit code {run.exit_code}", fenced(_transcript(run, None))]
    if receipt.diff:
        sections += ["### Diff", fenced(receipt.diff, "diff")]
    return "\n\n".join(sections) + "\n"


def _transcript(run: Run, limit: int | None) -> str:
    return _ends("\n".join([f"$ {run.command}", *run.notes, run.output]), limit)


def _ends(text: str, limit: int | None) -> str:
    if limit is None or len(text) <= limit:
        return text
    head, tail = text[: limit // 3], text[-(2 * limit // 3) :]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out; the whole receipt has them]\n{tail}"


def fenced(text: str, language: str = "") -> str:
    """Text as a Markdown block that nothing in it can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
