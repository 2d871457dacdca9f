"""Seeded inputs, and the standard library's source as ordinary text."""

import itertools
import random
import string
import subprocess
import sysconfig
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

from shmobster.call import Call
from shmobster.conversation.incoming import Person, Place
from shmobster.features.memory.notes import Notes
from shmobster.redaction import Redactor
from shmobster.settings.config import Config
from shmobster.settings.home import Home
from shmobster.settings.live import LiveSettings
from shmobster.settings.policy import Policy
from shmobster.store.database import Store
from shmobster.store.ledger import Ledger, LedgerEvent, Status
from tests.support.git_server import commit
from tests.support.team import MEMBER, RED

_STARTS = [
    "git log --oneline -n 20 -- src/{}.py",
    "kubectl get pods -n {} -o wide",
    "grep -rn '{}' src tests",
    "find . -name '{}*.log' -mtime -2",
    "aws logs tail /app/{} --since 1h",
    "cat logs/{}.log",
    "rm -r build/{}",
    "curl -sS https://api.example.com/v1/{}",
    'for f in {}/*.csv; do wc -l "./$f"; done',
    "psql -c 'select count(*) from {}'",
]
_ENDS = ["", " | head -n 5", " | sort | uniq -c", " | awk '{print $1}'", " && echo ok", " 2>&1 | sed -n 1,9p", " > out"]


class Words:
    """An invented vocabulary, used with the frequencies of a natural one."""

    def __init__(self) -> None:
        self.rng = random.Random(1)
        self._words = ["".join(self.rng.choices(string.ascii_lowercase, k=7)) for _ in range(20_000)]
        self._weights = list(itertools.accumulate(1 / rank for rank in range(1, 20_001)))

    def sentence(self, length: int = 12) -> str:
        return " ".join(self.rng.choices(self._words, cum_weights=self._weights, k=length))

    def name(self) -> str:
        return self.rng.choice(self._words)

    def command(self) -> str:
        return self.rng.choice(_STARTS).format(self.name()) + self.rng.choice(_ENDS)


def source_text(size: int) -> bytes:
    files = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    text = b"".join(path.read_bytes() for path in files)
    return (text * (size // len(text) + 1))[:size]


def repository(folder: Path, files: int) -> None:
    """A repo whose branch `fix` mends a bug, and adds its test."""
    words = Words()
    for number in range(files):
        path = folder / f"src/part{number // 100}/file{number}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(words.sentence(100))
    story = """
        git init -qb main; git config user.name bench; git config user.email bench@example.com
        git config gc.autoDetach false; git config maintenance.autoDetach false
        echo wrong > src/answer; git add .; git commit -qm base; git checkout -qb fix; mkdir tests
        echo right > src/answer; echo 'grep -q right src/answer' > tests/test_answer.sh; git add .; git commit -qm fix
    """
    subprocess.run(["sh", "-ec", story], cwd=folder, check=True)


def log_of_secrets(size: int) -> bytes:
    """A secret on each line, in the forms that logs have them in."""
    words, lines = Words(), bytearray()
    forms = [
        '{{"msg": "{}", "token": "{}"}}',
        "GET /{}?api_key={} 200",
        "{} Authorization: Bearer {}",
        "{} password={}",
    ]
    while len(lines) < size:
        lines += words.rng.choice(forms).format(words.name(), words.rng.randbytes(16).hex()).encode() + b"\n"
    return bytes(lines)


def tree_with_secrets(folder: Path, files: int) -> None:
    """A hundred files to a folder, and a `.env` in one folder of ten."""
    words = Words()
    for number in range(files // 100):
        (part := folder / f"part{number}").mkdir()
        for n in range(100):
            (part / f"{words.name()}{n}.js").touch()
        if number % 10 == 0:
            (part / ".env").write_text(f"API_TOKEN=mango{words.rng.randbytes(16).hex()}\n")


def python_project(folder: Path, tests: int) -> None:
    """Each test writes a temporary file, and reads it back."""
    test = "def test_{0}(tmp_path):\n    (tmp_path / 'f').write_text('{0}')\n    assert (tmp_path / 'f').read_text()\n"
    files = {f"tests/test_{n}.py": "".join(map(test.format, range(20))) for n in range(tests // 20)}
    commit(folder, files | {".gitignore": ".venv/\n__pycache__/\n"})


def c_project(folder: Path, files: int) -> None:
    source = '#include <stdio.h>\n#include <stdlib.h>\nvoid f{0}(void) {{ puts(getenv("V{0}")); }}\n'
    makefile = "app: $(patsubst %.c,%.o,$(wildcard *.c))\n\t$(CC) -o $@ $^\n"
    sources = {f"f{n}.c": source.format(n) for n in range(files)} | {"main.c": "int main(void) { return 0; }\n"}
    commit(folder, sources | {"Makefile": makefile, ".gitignore": "*.o\napp\n"})


def fill_ledger(home: Path, rows: int) -> None:
    words = Words()
    with closing(Store(Home(home).store_file, Redactor())) as store, store.transaction():
        for row in range(rows):
            place = Place(f"C{row % 50:09d}", f"{row // 10}.0")
            event = "parked" if row % 20 == 0 else "approved" if row % 20 == 1 else "ran"
            request = "" if event == "ran" else f"r{row // 20}"
            call = Call("key", place, Person(MEMBER), "", Config(), Policy(id="C", cwd="."), request_id=request)
            Ledger(store).record(call, LedgerEvent(event), "shell", words.command(), "Exit code 0.", Status.DONE)


def fill_notes(home: Path, count: int) -> None:
    words, settings = Words(), LiveSettings(Home(home), Redactor())
    with closing(Store(settings.home.store_file, settings.redactor)) as store, store.transaction():
        services = SimpleNamespace(store=store, ledger=Ledger(store), settings=settings)
        for number in range(count):
            call = Call("", Place(RED), Person(MEMBER), f"note{number}", settings.config, settings.policy(RED))
            Notes(call, services).add(words.sentence())
