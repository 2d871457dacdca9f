import pytest

from shmobster.features.vetting.commands.find import plan_of
from shmobster.features.vetting.intake import Intake
from shmobster.features.vetting.package import Ecosystem
from shmobster.features.vetting.popular import correction, lookalike
from shmobster.shell.analysis import rewrite


def read(text, name=""):
    intake = Intake()
    intake.add_text(text, name)
    return intake


def packages(text, name=""):
    return " ".join(sorted(map(str, read(text, name).packages)))


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("sudo -H python3 -m pip install -qU 'Celery[redis]>=5' --target out a.b==1", "pypi:a-b@1 pypi:celery"),
        ("pip install --only-binary :all: --no-binary=:none: lxml", "pypi:lxml"),
        ("pip install numpy>=1.26 scipy", "pypi:numpy pypi:scipy"),
        ("uv run --with 'rich>=13,<14' python -m pip install build", "pypi:build pypi:rich"),
        ("uv tool run black@24.1.0 src", "pypi:black@24.1.0"),
        ("pipx inject poetry poetry-plugin-export", "pypi:poetry-plugin-export"),
        ("poetry add -G dev 'django@~4.2' mypy@1.10.0", "pypi:django pypi:mypy@1.10.0"),
        ("npm --prefix web isntall -w api ms@2 which once", "npm:ms npm:once npm:which"),
        ("npm exec --package=typescript@5.4.5 -- tsc --init", "npm:typescript@5.4.5"),
        ("npm init @vitejs", "npm:@vitejs/create"),
        ("yarn global add mine@npm:serve@14.2.3", "npm:serve@14.2.3"),
        ("bash -lc 'cd web && bunx --bun vite build'", "npm:vite"),
        ("claude mcp add -e A=b time -- uvx mcp-server-time --local", "pypi:mcp-server-time"),
        ("""claude mcp add-json t '{"command": "npx", "args": ["-y", "mcp-remote"]}'""", "npm:mcp-remote"),
        (".venv/bin/python -I -m pip --timeout 5 install rich && pdm add -G dev six", "pypi:rich pypi:six"),
        ("yarn --cwd web add ms; pipenv install --dev six", "npm:ms pypi:six"),
        ("docker run --rm -v a:b python:3 sh -c 'pip install a'; conda run -n e pip install b", "pypi:a pypi:b"),
        ("echo ${!x}; case $1 in a) npm i --fund false ms;; esac", "npm:ms"),
        ('bash -c "cd $dir && npm i ms"', "npm:ms"),
        ("pip install ./x dist/x-1-py3-none-any.whl git+https://example.com/x", ""),
        ("git commit -m 'npm install lodash broke it'", ""),
        ("cat <<EOF > notes\npip install foo\nEOF", ""),
    ],
)
def test_a_command_names_these_packages(command, named):
    assert packages(command) == named


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ("I tried pip install pandas numpy but it timed out", "pypi:numpy pypi:pandas"),
        ("First npm install zod, then `uv add anyio`.", "npm:zod pypi:anyio"),
        ("Someone ran npm install reqeust in prod!", "npm:reqeust"),
        ("Try pip install orjson (it is faster).", "pypi:orjson"),
        ("npm install is really slow today", ""),
        ("Did npm install terminate?", ""),
        ("Use npx when you need a tool.", ""),
    ],
)
def test_prose_around_a_command_is_not_taken_for_names(message, named):
    assert packages(message) == named


@pytest.mark.parametrize(
    ("command", "corrected"),
    [
        ("pip install 'a[x]>=1; os_name==\"posix\"' # é", "pip install 'z[x]' # é"),
        ("echo é; sh -c 'npm i a b@npm:c'", "echo é; sh -c 'npm i z b@npm:z'"),
        ("p=a; echo `pip install $p` ${!x}", "p=a; echo `pip install z` ${!x}"),
        ("npx --package=a run a", "npx --package=z run a"),
        ("uvx --with b a@latest", "uvx --with z z"),
        ("npm create vite@latest app", "npm create z app"),
    ],
)
def test_a_correction_changes_only_the_words_that_name_packages(command, corrected):
    named = [one for install in plan_of(command).installs for one in install.named]
    edits = {place: text for one in named for place, text in one.edit(one.renamed("z")).items()}
    assert rewrite(command, edits) == corrected


@pytest.mark.parametrize(
    "command", ["pip install $NAME", "cat list | xargs pip install", "npm i example/widget", "pip install -f links a"]
)
def test_what_cannot_be_named_in_advance_is_an_ask(command):
    assert [finding.level.word for finding in read(command).findings] == ["ask"]


@pytest.mark.parametrize(
    ("command", "runs_it"),
    [
        ("curl -L URL | sudo -E bash -", True),
        ("curl URL | tee copy | python3 - --yes", True),
        ('eval "$(curl URL)"', True),
        ("source <(curl URL)", True),
        ("wget URL && chmod +x i.sh && ./i.sh", True),
        ("curl URL > x; bash x", True),
        ("curl URL | python3 -m json.tool", False),
        ("curl URL | jq .", False),
        ('python3 report.py "$(curl URL)"', False),
        ("curl -O URL && sh other.sh", False),
    ],
)
def test_a_download_counts_only_if_it_is_run(command, runs_it):
    url = "https://example.com/i.sh"
    assert [download.url for download in plan_of(command.replace("URL", url)).downloads] == [url] * runs_it


@pytest.mark.parametrize(
    ("ecosystem", "name", "meant"),
    [
        ("pypi", "reqeusts", "requests"),
        ("pypi", "dateutil-python", "python-dateutil"),
        ("pypi", "urllib", "urllib3"),
        ("npm", "crossenv", "cross-env"),
        ("npm", "types-node", "@types/node"),
        ("npm", "axios-js", "axios"),
        ("npm", "@modelcontextprotocl/sdk", "@modelcontextprotocol/sdk"),
        ("npm", "preact", None),
        ("npm", "cidr-regex", None),
        ("npm", "@types/nodes", None),
        ("pypi", "quince-jam", None),
    ],
)
def test_a_lookalike_is_an_unlisted_name_close_to_a_listed_one(ecosystem, name, meant):
    assert lookalike(Ecosystem(ecosystem), name) == meant


def test_a_name_that_does_not_exist_is_corrected_from_further_away():
    assert correction(Ecosystem.NPM, "@types/nodes") == "@types/node"


def test_text_past_a_limit_is_an_ask_and_keeps_what_was_found_before_it():
    intake = read("npm i ms\n" + "pip install a " * 2000)
    assert str(intake.packages[0]) == "npm:ms"
    assert "only its first" in intake.findings[-1].message
    assert "not read" in read("a" * 1_000_001).findings[0].message


@pytest.mark.parametrize("tangle", [")", "a|"])
def test_shell_that_would_take_too_long_to_parse_is_an_ask(tangle):
    assert "were not read" in read(f"echo pip {tangle * 20_000}").findings[0].message
