import json
import re
import subprocess
import sys

import pytest

SHMOBSTER = [sys.executable, "-m", "shmobster", "classify"]


def classify(*args, lines=b""):
    return subprocess.run([*SHMOBSTER, *map(str, args)], input=lines, capture_output=True, check=False)


def test_each_input_line_gets_one_answer_even_a_bad_one():
    lines = b'\xef\xbb\xbf{"command": "ls", "a": 1}\r\nnot json\n\n{"command": 3}\n\xff\n{"command": "rm a"}'
    answers = [json.loads(line) for line in classify("--jsonl", lines=lines).stdout.splitlines()]
    assert [answer["effect"] for answer in answers] == ["read", *["unknown"] * 4, "mutate"]
    assert "not JSON" in answers[1]["reason"]


def test_an_answer_comes_before_the_input_ends():
    with subprocess.Popen([*SHMOBSTER, "--jsonl"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(b'{"command": "ls"}\n')
        assert json.loads(process.stdout.readline()) == {"effect": "read", "reason": "`ls` only reads"}


def test_a_verdict_is_explained_call_by_call():
    assert classify("curl https://example.com | xargs rm").stdout.decode().splitlines() == [
        "mutate: `rm` deletes files",
        "  read: `curl` only reads (needs the network; reaches https://example.com)",
        "  read: `xargs` starts another command",
        "    mutate: `rm` deletes files",
    ]


@pytest.fixture
def where(tmp_path):
    for folder in ("home/config", "home/channels", "project"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "home/config/shmobster.yaml").write_text("trusted_users: [U1]")
    (tmp_path / "home/channels/a.yaml").write_text(f"id: C1\ncwd: {tmp_path / 'project'}\ngithub_repos: [acme/a]")
    return ("--home", tmp_path / "home", "--channel", "C1")


def test_a_channels_decision_follows_the_checkouts_real_remote(where, tmp_path):
    subprocess.run(
        "git init -q && git remote add origin https://github.com/acme/a", shell=True, cwd=tmp_path / "project"
    )
    assert classify("git push origin", *where).stdout.startswith(b"park: ")
    subprocess.run("git remote set-url origin https://github.com/other/b", shell=True, cwd=tmp_path / "project")
    assert re.match(rb"refuse: .*other/b", classify("git push origin", *where).stdout)


def test_a_channels_decision_depends_on_who_asks(where):
    assert classify("lscpu", *where, "--user", "U1").stdout.startswith(b"run: ")
    assert classify("lscpu", *where, "--user", "U2").stdout.startswith(b"park: ")


def test_a_call_with_no_command_says_what_is_missing():
    result = classify()
    assert result.returncode == 2
    assert b"give one command" in result.stderr
