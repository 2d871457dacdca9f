"""What an install script does, as far as its text shows."""

import re
from collections.abc import Iterator
from itertools import islice

from shmobster.features.vetting.findings import Check, Finding, Level
from shmobster.text import excerpt

_SECRET_FILES = (
    r"\.ssh/(?!authorized_keys|known_hosts)|\.ssh\b(?!/)|id_(?:rsa|ed25519|ecdsa)|\.aws\b|\.netrc|\.npmrc|\.pypirc|\.gnupg"
    r"|\.kube/config|\.docker/config|\.git-credentials|\.config/(?:gh|gcloud)\b|/etc/shadow|(?<![\w.])\.env\b"
    r"|/proc/\w+/environ|find-generic-password|wallet\.dat"
)
_BEHAVIOURS = (
    (Level.ASK, "reads keys or credentials", rf"{_SECRET_FILES}|\$\{{?\w*(?:TOKEN|SECRET|PASSWORD|API_KEY)"),
    (Level.ASK, "reads the whole environment", r"\b(?:printenv|env) *[|>)]|dict\(os\.environ\)|\(process\.env\)"),
    (
        Level.ASK,
        "posts data",
        r"\bcurl\b.{0,300} (?:-[a-zA-Z]*[dFT]\b|--(?:data|form|json|upload)|(?:-X|--request) *(?:POST|PUT))"
        r"|\bwget\b.{0,300}--(?:post|body)-|/dev/(?:tcp|udp)/|\b(?:nc|ncat|socat|scp) +\S|requests\.(?:post|put)\("
        r"|method\W{1,4}POST",
    ),
    (
        Level.ASK,
        "persists",
        r"\bcrontab\b|/etc/(?:cron|profile|rc\.local|init\.d)|systemctl .{0,20}enable|systemd/(?:system|user)|launchctl"
        r"|Launch(?:Agents|Daemons)|authorized_keys|\.git/hooks|\.config/autostart|\bnohup\b"
        r"|\.(?:bashrc|zshrc|zshenv|bash_profile|zprofile)\b|/\.profile\b",
    ),
    (Level.ASK, "runs encoded text", r"base64 +(?:-d|-D|--decode)|xxd +-r|b64decode|\batob\(|(?:\\x[0-9a-f]{2}){8}"),
    (
        Level.ASK,
        "runs a further download, which was not read",
        r"\b(?:curl|wget)\b.{0,300}\| *(?:sudo )?(?:\w*sh|python3?|node)\b"
        r"|(?:sh|eval|source)\b.{0,8}[$<]\((?:curl|wget)",
    ),
    (Level.ASK, "deletes widely", r"""\brm +-\w*r\w* +["']?(?:/|~|\$HOME|\$\{HOME\})/?\*?["']?(?:\s|$)|\bmkfs\b"""),
    (Level.ASK, "covers its tracks", r"history -c|HISTFILE|\.bash_history"),
    (Level.OK, "asks for root", r"\bsudo\b"),
    (Level.OK, "downloads more", r"\b(?:curl|wget|git clone) +[-\"'$h]"),
    (Level.OK, "installs packages", r"\b(?:pip3?|npm|apt|apt-get|yum|dnf|brew|apk) +(?:-\S+ +){0,5}(?:install|add)\b"),
)
_EXAMPLES = 3


def behaviours(name: str, script: str) -> Iterator[Finding]:
    """The first few lines that show each behaviour."""
    lines = [(number, line) for number, line in _logical_lines(script) if not line.startswith("#")]
    for level, doing, source in _BEHAVIOURS:
        pattern = re.compile(source)
        showing = ((number, line, found) for number, line in lines if (found := pattern.search(line)))
        for number, line, found in islice(showing, _EXAMPLES if level else 1):
            start = max(0, found.start() - 60)
            yield Finding(level, Check.SCRIPT, name, f"{doing}: {excerpt(line[start:])}", number)


def _logical_lines(script: str) -> Iterator[tuple[int, str]]:
    number = 1
    for line in re.split(r"(?<!\\)\n", script.replace("\r\n", "\n")):
        yield number, line.replace("\\\n", " ").strip()
        number += line.count("\n") + 1
