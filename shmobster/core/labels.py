"""Puts other people's words under a label. They stay as written, except where they imitate one of the labels."""

import html
import json
import re

from shmobster.redaction.hidden import strip_hidden

SILENCE = "NOTHING_TO_REPORT"  # as the whole answer to a schedule, it is not posted
_LABELS = (
    "request|decision|thread|thread_post|attachment|note|notes|skills|earlier_threads|limit|facts|added_tool"
    "|earlier_work|repo_instructions|web_page|alert|mcp_result|background_jobs|draft"
)
# An opening label counts in lower case only, which spares `List<Request>`: no text gets out without closing one.
_IMITATION = re.compile(rf"<(?=(?:{_LABELS}|\s{{0,9}}/\s{{0,9}}(?i:{_LABELS}))(?![\w-]))")


def labelled(label: str, data: object, **facts: str) -> str:
    """Text goes in as it is, and anything else as JSON. Facts that are empty are left out."""
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    said = "".join(
        f' {name}="{html.escape(" ".join(strip_hidden(fact).split()))}"' for name, fact in facts.items() if fact
    )
    return f"<{label}{said}>\n{_IMITATION.sub('&lt;', text)}\n</{label}>" if text else f"<{label}{said}/>"
