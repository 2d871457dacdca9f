"""Makes a repository's instructions for agents fit to be shown to the model."""

from shmobster.core.reference import VettedText
from shmobster.features.vetting.files.rules import check_text, cleaned

_LEFT_OUT = "[Vetting left a passage out here.]"
_MAX_PASSES = 5  # each finds only so many


def without_findings(name: str, text: str) -> VettedText:
    """The text without its hidden parts, and without each paragraph or item of a list that has a finding."""
    findings = tuple(str(finding) for finding in check_text(name, text) if finding.level)
    if not findings:
        return VettedText(text)
    lines = cleaned(name, text).split("\n")
    for _ in range(_MAX_PASSES):
        flagged = {finding.line - 1 for finding in check_text(name, "\n".join(lines)) if finding.level}
        if not flagged:
            return VettedText("\n".join(lines), findings)
        for start in sorted(flagged & set(range(len(lines))), reverse=True):
            end = start + 1
            while end < len(lines) and lines[end].strip() and not lines[end].lstrip().startswith(("- ", "* ", "#")):
                end += 1
            lines[start:end] = [_LEFT_OUT]
    return VettedText("", findings)
