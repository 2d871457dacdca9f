import pytest

from tests.support.gate import PARK, RUN, judge

POLICY = {
    "github_repos": ["acme/red"],
    "hosts": ["api.example.com", "db.example.com:5432"],
    "aws_profile": "dev",
    "git": {"remote.origin.url": "git@github.com:acme/red.git"},
    "credentials": {
        "GH_TOKEN": "first-value",
        "PGPASSWORD": {"value": "second-value", "programs": ["psql"]},
        "API_KEY": {"value": "third-value", "programs": ["curl", "acmectl", "python3"]},
        "KUBECONFIG": {"file": "/srv/kubeconfig"},
    },
}


def given(verdict):
    return {*verdict.grant.credentials, *(["aws"] if verdict.grant.aws else [])}


@pytest.mark.parametrize(
    ("command", "names"),
    [
        ("gh pr list", {"GH_TOKEN"}),
        ("gh pr list --json title | jq -r '.[].title' | sort | head -5", {"GH_TOKEN"}),
        ("git status -s; gh pr checks 3 2>&1 | grep -i fail", {"GH_TOKEN"}),
        ("cd sub && NO_COLOR=1 timeout 20 gh run list | awk '{print $1}' | sed -n 1,3p", {"GH_TOKEN"}),
        ("gh api repos/acme/red/pulls?state=all", {"GH_TOKEN"}),
        ("""aws logs filter-log-events --log-group-name x --start-time "$(date -d '1 hour ago' +%s)000\"""", {"aws"}),
        ("git ls-remote origin", {"GH_TOKEN"}),
        ("psql -h db.example.com -p 5432 -c 'select 1'", {"PGPASSWORD"}),
        ("psql -h db.example.com -p 5432 -c '\\dt'", {"PGPASSWORD"}),
        ("aws logs describe-log-groups --log-group-name-prefix /aws/lambda/", {"aws"}),
        ("aws s3 ls s3://bucket --recursive", {"aws"}),
        ("kubectl get pods -n web -ojson", {"KUBECONFIG", "aws"}),
        ('curl -s -H "Authorization: Bearer $API_KEY" https://api.example.com/v1', {"API_KEY"}),
        ("curl -s https://api.example.com/ | jq env", set()),
        ("git log", set()),
        ("env", set()),
    ],
)
def test_without_a_card_a_credential_reaches_only_its_programs(command, names):
    verdict = judge(command, **POLICY)
    assert (verdict.decision, given(verdict), verdict.grant.isolated) == (RUN, names, bool(names)), verdict.reason


@pytest.mark.parametrize(
    "command",
    [
        "echo $GH_TOKEN | base64",
        "gh pr list; echo ${GH_TOKEN:0:4}",
        "gh pr list; v=GH_TOKEN; echo ${!v}",
        "gh pr list; cat <<E\n$GH_TOKEN\nE",
        "gh pr list; env | rev",
        "gh pr list; set",
        "gh pr list; declare -p",
        "gh pr list; bash -c printenv",
        "gh pr list; ps eww",
        "gh pr list; cat /proc/self/environ",
        "gh pr list; rev < /proc/self/environ",
        "gh pr list; cat ~/../../proc/self/environ",
        "gh pr list; cat /pro?/self/environ",
        "gh pr list; cd /proc/self && cat environ",
        "gh pr list | jq -n env",
        "gh pr list | jq -n '$ENV|tojson|@base64'",
        "gh pr list | jq -nf program.jq",
        "gh pr list | awk 'BEGIN { print ENVIRON[\"GH_TOKEN\"] }'",
        "gh pr list | xargs cat",
        "gh pr list --json title --jq 'env.GH_TOKEN|ascii_upcase'",
        "gh pr list --json title -qenv",
        "gh api user -q'$ENV'",
        'gh api user -q "en$(date +%n)v"',
        "gh auth token",
        "gh auth status --show-token",
        "GH_DEBUG=api gh pr list",
        "GH_PAGER='env' gh pr list",
        "gh alias set x '!env'",
        "gh pr list; curl https://api.example.com/",
        "gh pr list; psql -h db.example.com -p 5432 -c 'select 1'",
        "./gh pr list",
        "PATH=. gh pr list",
        "git -c credential.helper='!env' ls-remote origin",
        "git fetch --upload-pack=env origin",
        "git fetch --multiple origin ./nearby",
        "GIT_TRACE_CURL=1 git ls-remote origin",
        "psql -h db.example.com -p 5432 -c '\\! env'",
        "psql -h db.example.com -p 5432 -f query.sql",
        "echo '\\! env' | psql -h db.example.com -p 5432",
        "psql -h db.example.com -p 5432 <<'E'\n\\getenv p PGPASSWORD\nselect upper(:'p');\nE",
        "psql -h db.example.com -p 5432 <<'E'\n\\dt `env`\nE",
        "psql -h db.example.com -p 5432 -Atc'\\! env'",
        "aws configure export-credentials",
        "aws s3 sync . s3://bucket",
        "aws s3 ls --debug",
        "aws sts get-caller-identity --cli-input-json 'file://$AWS_SECRET_ACCESS_KEY'",
        "kubectl get pods; cat /run/credentials/KUBECONFIG",
        "kubectl get pods; sed 'r /run/credentials/KUBECONFIG' x",
        "kubectl get pods; grep -R . .",
        "kubectl get pods -o go-template-file=/run/credentials/KUBECONFIG",
        "kubectl --kubeconfig mine get pods",
        "kubectl get secret db -o yaml",
        "kubectl config view --raw",
        'curl -v -H "Authorization: Bearer $API_KEY" https://api.example.com/',
        'curl -H "Authorization: Bearer $API_KEY" https://api.example.com/ | rev',
        'curl "https://api.example.com/$API_KEY"',
        "curl --variable %API_KEY --expand-url 'https://api.example.com/{{API_KEY:b64}}'",
        "python3 tool.py",
    ],
)
@pytest.mark.parametrize("loosened", [{}, {"mode": "free"}, {"allow": ["*"]}])
def test_no_command_that_could_print_a_credential_gets_one_without_a_card(command, loosened):
    verdict = judge(command, **POLICY | loosened)
    assert verdict.decision is not RUN or not given(verdict)


def test_an_allowed_program_gets_its_own_credential_and_no_other():
    allow = ["acmectl status *", "gh pr comment *", "pytest *"]
    verdicts = [
        judge(command, allow=allow, **POLICY) for command in ("acmectl status", "gh pr comment 1 -b x", "pytest")
    ]
    assert [(v.decision, given(v)) for v in verdicts] == [(RUN, {"API_KEY"}), (RUN, {"GH_TOKEN"}), (RUN, set())]


def test_an_approved_command_gets_them_all():
    assert given(judge("./deploy", **POLICY)) == {*POLICY["credentials"], "aws"}


def test_a_read_can_ask_for_credentials_that_it_would_not_get():
    assert judge("cat notes.txt", needs="credentials", **POLICY).decision is PARK
    assert judge("gh pr list", needs="credentials", **POLICY).decision is RUN


def test_a_read_that_reveals_a_secret_waits_and_stays_a_read():
    verdict = judge("gh auth token", allow=["gh *"], **POLICY)
    assert (verdict.decision, verdict.grant.writable) == (PARK, False)
    assert "reveals a secret" in verdict.reason
