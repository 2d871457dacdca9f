"""Each feature is a folder whose `feature.py` has `build(services)`. No feature imports another."""

FEATURES = (
    "commands",
    "jobs",
    "files",
    "drafts",
    "policy_edit",
    "history",
    "attachments",
    "instructions",
    "web",
    "vetting",
    "receipts",
    "skills",
    "memory",
    "delegate",
    "mcp",
    "schedules",
    "alerts",
    "records",
)
