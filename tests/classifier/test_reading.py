import pytest

from shmobster.shell.classification import Effect, Word
from shmobster.shell.rules.flags import Flags


def last_call(classifier, command):
    return classifier.classify(command).calls[-1]


@pytest.mark.parametrize(
    ("command", "effect", "reason"),
    [
        ("git log -3", Effect.READ, "`git log` only reads"),
        ("ls | wc -l", Effect.READ, "`ls`, `wc` only read"),
        ("ls; frob; rm a", Effect.MUTATE, "`rm` deletes files"),
        ("ls > 'a b'", Effect.MUTATE, "`>` writes to `a b`"),
        ("sed -ni p a", Effect.MUTATE, "`sed` makes changes with `-i`"),
        ("git branch topic", Effect.MUTATE, "`git branch` creates a branch when given `topic`"),
        ("nohup sleep 5 > log &", Effect.MUTATE, "`>` writes to `log`"),
        ("mkdir a; ./plan > a/b; helm uninstall c", Effect.MUTATE, "`helm uninstall` deletes what it is aimed at"),
        ("nohup make serve", Effect.MUTATE, "`make` runs code that the gate cannot read"),
        ("ssh web1 rm a", Effect.MUTATE, "`ssh` runs a command in which `rm` deletes files"),
        ("git commit --allow-empty -m x", Effect.MUTATE, "`git commit` makes a commit"),
        ("kubectl delete pod $a --now", Effect.MUTATE, "`kubectl delete` deletes what it is aimed at"),
        ("frob", Effect.UNKNOWN, "`frob` is not a program that the gate knows"),
        ("sort --frob", Effect.UNKNOWN, "`sort` has a flag that is not known to be harmless: `--frob`"),
        (
            "rg a *.py",
            Effect.UNKNOWN,
            "`rg` is given `*.py`, which could turn out to be a flag (start the pattern with ./)",
        ),
        ("echo ${!a}", Effect.UNKNOWN, "an expansion is not understood at `${!a}`"),
    ],
)
def test_the_reason_names_the_part_that_decided(classifier, command, effect, reason):
    reading = classifier.classify(command)
    assert (reading.effect, reading.reason) == (effect, reason)


@pytest.mark.parametrize(
    ("command", "wrappers"),
    [
        ("sudo timeout 5 /usr/bin/git push", ("sudo", "timeout")),
        ("rm a; bash -c 'cd b && git push'", ("bash",)),
        ("ls | xargs --frob git push", ("xargs",)),
        ("find . -delete -exec git push \\;", ("find",)),
        ("a=$(echo `git push`)", ()),
        ("cat <<E\n$(git push)\nE", ()),
        # Syntax that is not accepted hides nothing.
        ('echo "${x:=$(git push)}"', ()),
        ("select a in b; do case $a in b|c) ls !(d) ;; *) gi\\\nt push ;; esac; done", ()),
        ("coproc { cat <<'A B!'\ngit pull\nA B!\ntimeout 5 $'\\x67it' push; }", ("timeout",)),
        ("a=([1]=b); f() ( git push ); echo 'open", ()),
        ('bash -c "cd $dir; git push"', ("bash",)),
    ],
)
def test_a_call_is_found_wherever_it_stands(classifier, command, wrappers):
    [call] = [call for call in classifier.classify(command).calls if call.program == "git"]
    assert (call.wrappers, call.subcommand, call.network, call.effect) == (wrappers, ("push",), True, Effect.MUTATE)


@pytest.mark.parametrize(
    ("command", "targets"),
    [
        (
            "curl -X POST -H 'A: b' https://a.example.com --url b.example.com",
            {"https://a.example.com", "b.example.com"},
        ),
        ("u=https://a.example.com; curl $u/b", {"https://a.example.com/b"}),
        ("psql -h db -p 5433 -c 'drop table a'", {"db:5433"}),
        ("redis-cli -h cache -p 6380 flushall", {"cache:6380"}),
        ("git clone git@example.com:a/b.git c", {"git@example.com:a/b.git"}),
        ("ssh -i key -p 2222 web1 reboot", {"web1:2222"}),
    ],
)
def test_hosts_are_found_for_reads_and_changes_alike(classifier, command, targets):
    assert {target.text for target in last_call(classifier, command).targets} == targets


@pytest.mark.parametrize(
    ("fact", "holds", "does_not_hold"),
    [
        ("reveals_secrets", "gh auth token", "gh auth status"),
        ("reveals_secrets", "gh auth status --frob -t", "gh secret list"),
        ("reveals_secrets", "kubectl -n a get cm,secrets -o yaml", "kubectl get pod secret-agent -o yaml"),
        ("reveals_secrets", "aws ssm get-parameter --name a --with-decr", "aws ssm get-parameter --name a"),
        ("reveals_secrets", "aws secretsmanager get-secret-value", "aws secretsmanager list-secrets"),
        ("reveals_secrets", "az keyvault secret show -n a", "az keyvault show -n a"),
        ("reveals_secrets", "redis-cli config get '*'", "redis-cli config get maxmemory"),
        ("inventory", "dpkg -l", "dpkg -L jq"),
        ("describes_sandbox", "ss -tlnp", "ls"),
        ("network", "npm install", "npm ls"),
    ],
)
def test_facts_for_scope_follow_the_subcommand_and_flags(classifier, fact, holds, does_not_hold):
    assert getattr(last_call(classifier, holds), fact)
    assert not getattr(last_call(classifier, does_not_hold), fact)


def test_a_call_carries_every_assignment_that_reaches_it(classifier):
    call = last_call(classifier, "export GH_REPO=a/b; TZ=UTC env LANG=C sh -c 'gh pr list'")
    assert dict(call.env) == {"GH_REPO": Word("a/b"), "TZ": Word("UTC"), "LANG": Word("C")}


def test_the_shells_own_work_is_reported_apart(classifier):
    reading = classifier.classify('cat "${a:-$b}" <in 2>/dev/null >>out')
    assert (reading.calls[0].effect, reading.shell_effect) == (Effect.READ, Effect.MUTATE)
    assert (reading.variables, reading.redirects) == ({"a", "b"}, (Word("in"), Word("out")))


def test_words_lose_their_quotes_as_in_bash(classifier):
    call = last_call(classifier, r"""echo a\ b 'c'\''d' "e\"\f" $'g\th' é "" """)
    assert call.args == tuple(map(Word, ("a b", "c'd", 'e"\\f', "g\th", "é", "")))


@pytest.mark.parametrize(
    "command",
    [
        "echo " + "a" * 300_000,
        "echo " + "$(" * 99 + "ls" + ")" * 99,
        "nice " * 99 + "ls",
        "ls;" * 3000,
        "ls " + "a " * 60_000,
    ],
    ids=["long", "deep", "wrapped", "many programs", "many words"],
)
def test_a_command_past_a_limit_is_not_read_and_says_so(classifier, command):
    reading = classifier.classify(command)
    assert (reading.effect, reading.over_limit) == (Effect.UNKNOWN, True)
    assert "more than" in reading.reason or "longer than" in reading.reason


def test_a_huge_broken_pipeline_is_not_given_to_the_parser(classifier):
    reading = classifier.classify("echo '" + "a|" * 32_000 + "'")
    assert (reading.effect, reading.reason) == (Effect.UNKNOWN, "the command holds more than 4,000 `|` characters")


@pytest.mark.parametrize("delimiter", ["E", "'E'"])
def test_a_heredoc_that_writes_100_kb_is_an_ordinary_change(classifier, delimiter):
    reading = classifier.classify(f"cat > a <<{delimiter}\n" + "some $text, é and 'more'\n" * 4000 + "E")
    assert (reading.effect, reading.understood, reading.over_limit) == (Effect.MUTATE, True, False)


@pytest.mark.parametrize(
    "command", ["ls\0; rm a", "echo \ud800", "echo 'a", "<" * 60_000], ids=lambda text: ascii(text[:8])
)
def test_text_that_is_not_shell_is_unknown(classifier, command):
    reading = classifier.classify(command)
    assert (reading.effect, reading.understood) == (Effect.UNKNOWN, False)


def test_flags_are_read_clustered_attached_and_abbreviated():
    flags = Flags("-[ab] -n= -U[=] --output= --outline", abbreviates=True)
    found = flags.read([Word(text) for text in ("-abn5", "x", "--outp", "-a", "-U", "y", "--out", "--", "-b")])
    assert [(option.name, option.value and option.value.text, option.known) for option in found.options] == [
        ("-a", None, True),
        ("-b", None, True),
        ("-n", "5", True),
        ("--output", "-a", True),
        ("-U", None, True),
        ("--out", None, False),
    ]
    assert [word.text for word in found.operands] == ["x", "y", "-b"]
