"""What code tells the model whenever it changes: the date, the directory, and the state of the thread's requests."""

from datetime import UTC, datetime

from shmobster.call import Call
from shmobster.core.agent.transcript import Role, Row, Transcript
from shmobster.core.approvals.decisions import follow_up_event
from shmobster.core.approvals.request import Request, Requests, State
from shmobster.core.labels import labelled
from shmobster.core.reference import Reference
from shmobster.text import one_line
from shmobster.waterfall.history import Prompt

_STATES = {
    State.WAITING: "waits for approval, and has not run.",
    State.APPROVED: "was approved, and is running now.",
    State.FINISHED: "was approved, and has ended.",
    State.STOPPED: "was approved, and then stopped.",
    State.DENIED: "was denied. Nothing ran.",
    State.EXPIRED: "has expired. Nothing ran.",
    State.VOID: "is void.",
    State.WITHDRAWN: "was withdrawn.",
}
_SUMMARY_WIDTH = 300


def surroundings(directory: str, now: float) -> Reference:
    """`directory` is where the thread's commands start."""
    today = f"{datetime.fromtimestamp(now, UTC):%A %Y-%m-%d}"
    text = f"Today is {today} (UTC). This thread's commands start in {directory}."
    return Reference("the date and the directory", labelled("facts", text))


def request_news(call: Call, transcript: Transcript, requests: Requests) -> tuple[list[Row], dict[str, str]]:
    """A report on each request whose state is not the one that the model last heard, and the states so told."""
    rows, told = [], {}
    for request_id, state in requests.states_in(call.place).items():
        topic = f"request {request_id}"
        if transcript.told.get(topic) != state.value and (request := requests.get(request_id, call.place.channel)):
            told[topic] = state.value
            if report := _report(request, transcript):
                rows.append(Row(Prompt(labelled("decision", report)), Role.DATA))
    return rows, told


def _report(request: Request, transcript: Transcript) -> str:
    """Empty if a tool's result or a turn's opening has said it already."""
    follow_up = follow_up_event(request) if request.decider else None
    if (request.by_model and request.state is State.WAITING) or (follow_up and follow_up.key in transcript.keys):
        return ""
    lines = [f"Request {request.id}, by {request.asker.id}, {_STATES[request.state]} {request.void_reason}".strip()]
    for item in request.items:
        lines.append(one_line(item.summary, _SUMMARY_WIDTH))
        if item.outcome:  # the turn that follows a decision brings the output
            lines.append(item.outcome.headline if follow_up else item.outcome.text)
    return "\n".join(lines)
