import base64
import json
import os
import random
import string

import anyio
import pytest

from shmobster.redaction import Redactor
from shmobster.redaction.secret_files import Kind, kind_of
from shmobster.sandbox.files import tree
from shmobster.sandbox.sandbox import Sandbox
from shmobster.sandbox.secrets.values import find_secrets, masked, worth_learning
from tests.support.git_server import commit, git
from tests.support.servers import until

V = "".join(random.Random(7).choices(string.ascii_letters + string.digits, k=28))
BODY = base64.encodebytes(random.Random(7).randbytes(200)).decode().strip()
GIT = "git -c user.name=Bot -c user.email=bot@example.com"
SPELLED_OUT = "| sed 's/./& /g'"  # which no redactor would know


def pem(label, body=BODY):
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


def leaks(result, value=V):
    return value[:10] in result.output.replace(" ", "")


@pytest.mark.parametrize(
    ("path", "content", "shown"),
    [
        (".env", f"A={V}\nexport B='two words' # why\n# C=old-one\nPORT=3000\nDEBUG=true\nD=\nE=${{A}}\n",
         "A=M\nexport B='M' # why\n# C=M\nPORT=3000\nDEBUG=true\nD=\nE=${A}\n"),
        ("a/b/prod.env", '\ufeffA="one\ntwo"\r\nB = plum\r\nPIN_CODE_PASSWORD=1234\r\n',
         '\ufeffA="M"\r\nB = M\r\nPIN_CODE_PASSWORD=M\r\n'),
        (".env.local", f"U=https://api.example.com/v1\nD=postgres://app:plum@db/x\nH=https://h.example.com/{V}",
         "U=https://api.example.com/v1\nD=M\nH=M"),
        (".npmrc", f"registry=https://r.example.com/\nnode-linker=hoisted\n//r.example.com/:_authToken={V}\n",
         "registry=https://r.example.com/\nnode-linker=hoisted\n//r.example.com/:_authToken=M\n"),
        (".pypirc", "[x]\nusername = ann\npassword = plum\n", "[x]\nusername = ann\npassword = M\n"),
        (".netrc", "machine h\n  login ann\n  password plum\n", "machine h\n  login ann\n  password M\n"),
        (".pgpass", "db:5432:*:ann:plum\n", "db:5432:*:ann:M\n"),
        (".git/config", f"[remote]\n\turl = https://a:plum@h/x\n\turl = https://{V}@h/x\n\turl = git@h:x\n",
         "[remote]\n\turl = https://a:M@h/x\n\turl = https://M@h/x\n\turl = git@h:x\n"),
        ("config/master.key", "0a1b2c3d" * 4 + "\n", "M\n"),
        (".vault_pass", "correct horse\n", "M\n"),
        ("tls.pem", pem("CERTIFICATE") + pem("PRIVATE" + " KEY"), pem("CERTIFICATE") + pem("PRIVATE" + " KEY", "M")),
        ("ca.pem", pem("CERTIFICATE"), pem("CERTIFICATE")),
        ("secrets.yaml", "kind: Secret\ndata:\n  a: plum\n  b: |\n    one\n    two\n  c:\n    - fig\n",
         "kind: Secret\ndata:\n  a: M\n  b: |\n    M\n  c:\n    - M\n"),
        ("terraform.tfstate", json.dumps({"type": "random", "outputs": {"x": {"value": ["plum"]}}}),
         json.dumps({"type": "random", "outputs": {"x": {"value": ["M"]}}})),
        ("prod.tfvars", 'region = "eu-west-1"\ndb_password = "plum"\n', 'region = "eu-west-1"\ndb_password = "M"\n'),
        (".docker/config.json", '{"auths": {"h": {"auth": "YTpi"}}}', '{"auths": {"h": {"auth": "M"}}}'),
    ],
)  # fmt: skip
def test_names_stay_and_values_go(path, content, shown):
    data = content.encode()
    assert masked(data, find_secrets(kind_of(path), data), b"M").decode() == shown


@pytest.mark.parametrize("path", [".env.example", "a/sample.env", "id_rsa.pub", "node_modules/a/.env", "config.json"])
def test_templates_and_packages_hold_no_secrets(path):
    assert kind_of(path) is None


def test_the_redactor_learns_no_ordinary_word():
    content = f"DB_USER=reporting\nDB_PASSWORD=sunshine\nSHA={'3f9a' * 10}\nAPI_TOKEN={V}\nPASSWORD=Summer2024!\n"
    assert sorted(worth_learning(Kind.VALUES, content.encode())) == sorted([V, "Summer2024!"])


async def test_only_a_card_or_unmask_shows_a_value(bench, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    (shared / ".env").write_text(f"A={V}\n")
    bench.settings["mounts"] = [shared]
    bench.write({"deep/er/.env": f"API_TOKEN={V}\n", "vars": f"A={V}\n"})
    (bench.cwd / ".env").symlink_to("vars")
    await bench.approved("cp deep/er/.env ~/.npmrc")
    show = f"cat deep/er/.env .env vars ~/.npmrc {shared}/.env {SPELLED_OUT}"
    for result in (await bench.read(show), await bench.free(show)):
        assert result.exit_code == 0 and "A P I _ T O K E N =" in result.output and not leaks(result)
    assert leaks(await bench.approved(show))
    assert (await bench.approved("cut -d= -f2 deep/er/.env")).output == "[REDACTED]\n"
    bench.settings["unmask"] = ["deep"]
    assert leaks(await bench.read(show))


async def test_a_file_is_masked_as_soon_as_it_appears_changes_or_moves(bench):
    show = f"find . -name .env -exec cat {{}} + {SPELLED_OUT}"
    bench.write({"a/.env": "PORT=1\n"})
    assert (await bench.read(show)).output.startswith("P O R T = 1")
    bench.write({"a/.env": f"A={V}\n", "new/folder/.env": f"B={V}\n"})
    assert not leaks(await bench.read(show))
    await bench.free("mkdir node_modules && mv a node_modules/ && mv new a")
    bench.write({"a/folder/more/.env": f"C={V}\n"})
    result = await bench.read(show)
    assert result.output.count("=") == 3 and not leaks(result)


async def test_a_command_is_stopped_if_its_mask_falls_off(bench):
    bench.write({".env": f"A={V}\n", "next": f"A={V}\n"})
    async with anyio.create_task_group() as tasks:

        async def replace_it():
            await until("it to begin", lambda: (bench.cwd / "begun").exists())
            (bench.cwd / "next").rename(bench.cwd / ".env")

        tasks.start_soon(replace_it)
        result = await bench.free(f"touch begun; while [ -e next ]; do sleep 0.01; done; cat .env {SPELLED_OUT}")
    assert not leaks(result) and "was replaced" in result.notes[0]


async def test_a_read_walks_nothing_while_the_tree_is_still(bench, monkeypatch):
    bench.write({".env": f"A={V}\n", **{f"src/{n}/a.py": "" for n in range(20)}})
    bench.settings["exclude"] = ["*.dump"]
    await bench.read("true")
    walks, update = [], tree.Tree._update
    monkeypatch.setattr(tree.Tree, "_update", lambda self: (walks.append(1), update(self)))
    bench.write({"src/3/log": "grows"})
    assert not leaks(await bench.read(f"cat .env {SPELLED_OUT}")) and not walks


@pytest.mark.parametrize("index", ["fresh", "stale"])
async def test_git_tells_the_truth_and_stores_no_mask(bench, index):
    tracked = {".env": f"API_TOKEN={V}\nTHEME=plum\n", "tests/key.pem": pem("PRIVATE" + " KEY"), "a": "", ".npmrc": ""}
    commit(bench.cwd, tracked)
    os.utime(bench.cwd / ".env", (1e9, 1e9))
    if index == "fresh":
        git(bench.cwd, "status")
    git(bench.cwd, "remote", "add", "old", f"https://ann:{V}@git.example.com/x.git")
    bench.write({"a": "new", "api/my file.env": f"A={V}\n"})
    assert (await bench.read("git status -s")).output == " M a\n?? api/\n"
    seen = await bench.read(f"(cat .env tests/key.pem; git remote -v) {SPELLED_OUT}")
    assert not leaks(seen) and leaks(seen, BODY) and leaks(seen, "THEME=plum")
    assert not leaks(await bench.isolated(f"git remote -v {SPELLED_OUT}"))
    assert (await bench.free(f"git add -A && {GIT} commit -qm two")).exit_code == 0
    assert git(bench.cwd, "show", "--name-only", "--format=") == "a"
    assert "only with a card" in (await bench.free("git add -f api")).output
    bench.write({".npmrc": f"_authToken={V}\n"})
    assert (await bench.read("git status -s")).output == " M .npmrc\n?? api/\n"
    assert (await bench.free("git diff --stat")).exit_code == 0
    assert "only with a card" in (await bench.free(f"{GIT} commit -am three")).output
    assert "REDACTED" not in git(bench.cwd, "log", "-p", "--all") + git(bench.cwd, "diff", "--cached")


async def test_no_mask_stays_in_a_file(bench):
    bench.write({".env": f"A={V}\nPORT=1\n"})
    result = await bench.free("cp .env saved; grep -v PORT .env > less; echo B=2 >> .env; sed -i s/1/2/ .env")
    assert {path.name: path.read_text() for path in bench.cwd.iterdir()} == {".env": f"A={V}\nPORT=1\n", "less": "A=\n"}
    assert "less, saved" in " ".join(result.notes) and "`unmask`" in " ".join(result.notes)


@pytest.mark.parametrize(
    "steps", ["git add a && {git} commit -m x", "/usr/bin/{git} commit -qam x", "{git} commit -m x a"]
)
async def test_a_copy_of_a_masked_file_is_not_committed(bench, steps):
    commit(bench.cwd, {"a": ""})
    bench.write({".env": f"A={V}\n"})
    assert "Nothing was committed" in (await bench.free(f"cp .env a; {steps.format(git=GIT)}")).output
    assert (await bench.free(f"echo plain > a; {steps.format(git=GIT)}")).exit_code == 0
    assert "REDACTED" not in git(bench.cwd, "log", "-p", "--all")


async def test_nor_is_a_copy_that_has_a_secret_files_name(bench):
    commit(bench.cwd, {"a": ""})
    bench.write({".env": f"A={V}\n"})
    assert "Nothing was committed" in (await bench.free(f"cp .env prod.env; git add .; {GIT} commit -m x")).output


async def test_a_key_that_a_command_makes_is_its_own_also_after_a_restart(bench):
    make = "openssl genpkey -algorithm ed25519"
    await bench.free(f"{make} -out made.pem; {make} > other.p''em")
    bench.sandbox = Sandbox(bench.home, Redactor())
    async with bench.sandbox.open():
        assert (await bench.read("grep -l REDACTED_ *")).output == "other.pem\n"
        assert (await bench.free("openssl pkey -in made.pem -noout && rm made.pem")).exit_code == 0


@pytest.mark.parametrize("command", ["git log -p", "git show HEAD", "git diff HEAD~", "git grep = HEAD~"])
async def test_history_shows_no_line_of_a_secret_file(bench, command):
    commit(bench.cwd, {"api/.env": f"SALT={V}\n", ".env.example": "SALT=yours\n", "my web/.env": "THEME=plum\n"})
    git(bench.cwd, "rm", "-qr", ".")
    git(bench.cwd, "commit", "-qm", "Remove them")
    bench.settings["unmask"] = ["my web"]
    for result in (await bench.read(command), await bench.free(command)):
        assert not leaks(result) and "SALT=yours" in result.output and "THEME=plum" in result.output
        assert "grep" in command or "takes secret files for binary" in result.notes[0]
    assert leaks(await bench.approved(command))


async def test_an_approved_command_prints_no_value_that_a_mask_would_hide(bench):
    signer = random.Random(3).randbytes(16).hex()
    bench.write({".env": f"SIGNER={signer}\nSMTP_LOGIN='correct horse'\nFRUIT=plum\nPORT=3000\n"})
    result = await bench.approved('cat .env; . ./.env; echo "$SIGNER" "SMTP_LOGIN: $SMTP_LOGIN"; echo a plum')
    shown = "SIGNER=M\nSMTP_LOGIN='M'\nFRUIT=M\nPORT=3000\nM SMTP_LOGIN: M\na plum\n"
    assert result.output.replace("[REDACTED]", "M") == shown


async def test_no_short_mask_stays_in_a_file_nor_any_in_the_home(bench):
    commit(bench.cwd, {".env": f"DB_PASSWORD=plum-77\nAPI_TOKEN={V}\n"})
    bench.write({"api/.env": f"A={V}\nPORT=1\n"})
    result = await bench.free("grep DB_ .env > part; echo REDACTED > word; grep A= api/.env > ~/part")
    assert "part, ~/part." in " ".join(result.notes)
    assert (await bench.read("cat part word ~/part")).output == "DB_PASSWORD=\nREDACTED\nA=\n"


@pytest.mark.parametrize("padding", [0, 200])
@pytest.mark.parametrize(
    "command",
    [
        "git format-patch -1 --stdout",
        "git log --graph --binary -1",
        "git show --binary | cat -n",
        "git show --binary | grep -n .",
        "git show --binary | grep -v literal",
    ],
)
async def test_a_secret_file_is_not_printed_as_a_binary_patch(bench, command, padding):
    commit(bench.cwd, {"a": ""})
    commit(bench.cwd, {".env": f"API_TOKEN={V}\n# {random.Random(1).randbytes(padding).hex()}\n"})
    output = (await bench.read(command)).output
    bench.write({".gitattributes": ".env binary\n"})
    data = git(bench.cwd, "show", "--binary").split("literal ")[1].split()[1:]
    assert data and not any(line in output for line in data) and output.count("binary data left out") == 1


async def test_words_that_resemble_a_binary_patch_stay(bench):
    text = "delta 4\nepsilon\nsrc/main.py\nApache\nacme-corporation-limited\nrcm_service_account_name\n"
    bench.write({"words": text})
    assert (await bench.read("cat words")).output == text


async def test_history_hides_secret_files_in_any_case_and_shows_templates_fixtures_and_code(bench):
    shown = ["example.env", ".env.tpl", ".env.ts", "secrets.example.json", "api/tests/.env", "tests/.env"]
    hidden = ["Secrets.json", "PROD.ENV", ".env.secrets", "email-templates.env", "sampler.env", ".env.examplecorp"]
    commit(bench.cwd, dict.fromkeys(hidden, "hidden\n") | {name: f"{name}\n" for name in shown})
    assert (await bench.read("git show | grep '^+[^+]' | cut -c2-")).output.split() == sorted(shown)


@pytest.mark.parametrize(
    "files",
    [
        {".env": "DB_PASSWORD=Tr0ub4dor plum staple\n"},
        {".env": "HOOK=https://u:Xk29fjq8@h.example.com/plum\n"},
        {".env": "LOGIN=fig\n", ".env.prod": "LOGIN=fig-and-plum\n"},
        {".vault_pass": "correct plum\n"},
        {".env.secrets": "FRUIT=plum\n"},
        {"terraform.tfstate": '{"result": "plum#1", "db": {"value": "plum 2", "type": "string", "sensitive": true}}'},
        {"secrets.yaml": "phrase: |\n  apple plum\n  cherry\nlist:\n  - plumtrees\n"},
        {"secrets.toml": 'signer             = "plum pudding"\n'},
    ],
)
async def test_an_approved_command_prints_no_part_of_a_value(bench, files):
    bench.write(files)
    output = (await bench.approved(f"cat {' '.join(files)}")).output
    assert "[REDACTED]" in output and "plum" not in output


async def test_nor_a_value_in_a_json_string(bench):
    bench.write({".env": "PORT=1\nLOGIN=plum\n", ".vault_pass": "correct horse\n"})
    output = (await bench.approved("jq -Rs . .env .vault_pass")).output
    assert output == '"PORT=1\\nLOGIN=[REDACTED]\\n[REDACTED]\\n"\n'


async def test_a_plan_shows_the_plain_settings_of_terraforms_state(bench):
    bench.write({"terraform.tfstate": '{"instance_type": "t3.micro", "password": "plum pudding"}'})
    output = (await bench.approved("tr -d '{}' < terraform.tfstate | sed 's/:/ =/g'")).output
    assert output == '"instance_type" = "t3.micro", "password" = "[REDACTED]"'


async def test_the_word_redacted_in_a_projects_own_file_is_not_taken_for_a_short_mask(bench):
    text = 'assert scrub(x) == {"DB_PASSWORD": "REDACTED"}\n'
    commit(bench.cwd, {".env": "DB_PASSWORD=Xk29fjq8\n", "t.py": text})
    await bench.free("chmod +x t.py; grep DB_ .env | sed 's/^/export /' > part")
    assert (await bench.read("cat t.py part")).output == text + "export DB_PASSWORD=\n"


async def test_a_large_bundle_with_a_private_key_is_masked_and_large_slides_are_not(bench):
    padding = "certificate\n" * 200_000
    bench.write({"talk.key": padding, "bundle.pem": padding})
    await bench.approved("openssl genpkey -algorithm ed25519 >> bundle.pem")
    assert (await bench.read("grep -l REDACTED_ *")).output == "bundle.pem\n"


async def test_ordinary_words_and_ids_in_secret_files_stay_in_other_output(bench):
    subnet = "subnet-0a1f9c3e7b5d24680"
    bench.write({"secrets.yaml": "on:\n  - '*'\n  - main\n", "terraform.tfstate": f'{{"subnet_id": "{subnet}"}}'})
    assert (await bench.approved(f"printf '%s\\n' '* main' '/**' {subnet}")).output == f"* main\n/**\n{subnet}\n"


async def test_nor_is_a_longer_name_taken_for_the_cut_mask_of_a_lone_password(bench):
    commit(bench.cwd, {".vault_pass": "Xk29fjq8z\n", "t.py": "REDACTED_TEXT = 1\n"})
    await bench.free("chmod +x t.py; (echo a; cat .vault_pass) > part")
    assert (await bench.read("cat t.py part")).output == "REDACTED_TEXT = 1\na\n\n"
