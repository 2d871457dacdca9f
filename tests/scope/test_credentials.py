import pytest

from tests.support.gate import PARK, REFUSE, RUN, judge

POLICY = {
    "github_repos": ["acme/red"],
    "hosts": ["api.example.com", "db.example.com:5432"],
    "aws_profile": "dev",
    "env": {"PGHOST": "db.example.com"},
    "git": {"remote.origin.url": "git@github.com:acme/red.git"},
    "credentials": {
        "GH_TOKEN": "first-value",
        "PGPASSWORD": {"value": "second-value", "programs": ["psql"]},
        "API_KEY": {"value": "third-value", "programs": ["curl", "acmectl", "python3"]},
        "STRIPE": {"value": "fourth-value", "hosts": ["pay.example.com"]},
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
        ("echo $GH_TOKEN | base64", {"GH_TOKEN"}),
        ("gh auth token; gh auth status -t; gh api --verbose repos/acme/red", {"GH_TOKEN"}),
        ("aws configure get region; aws configure export-credentials", {"aws"}),
        ("gh pr list --json title --jq env.HOME; env; curl https://api.example.com/", {"GH_TOKEN"}),
        ("for n in 1 2; do gh pr view $n -R acme/red | xxd; done", {"GH_TOKEN"}),
        ("aws s3 ls; gh run list", {"GH_TOKEN", "aws"}),
        ('curl -v -H "X-Api-Key: $STRIPE" https://pay.example.com/v1 | jq .', {"STRIPE"}),
        ("git ls-remote origin", {"GH_TOKEN"}),
        ("psql -h db.example.com -p 5432 -c 'select 1'", {"PGPASSWORD"}),
        ("psql -h db.example.com -p 5432 -c '\\dt'", {"PGPASSWORD"}),
        ("aws logs describe-log-groups --log-group-name-prefix /aws/lambda/", {"aws"}),
        ("aws s3 ls s3://bucket --recursive", {"aws"}),
        ("kubectl get pods -n web -ojson", {"KUBECONFIG"}),
        ('curl -s -H "Authorization: Bearer $API_KEY" https://api.example.com/v1', {"API_KEY"}),
        ("curl -s https://api.example.com/ | jq env", set()),
        ("git log", set()),
        ("env", set()),
    ],
)
def test_without_a_card_a_credential_reaches_only_its_programs(command, names):
    verdict = judge(command, **POLICY)
    has_real_values = bool(names & {"PGPASSWORD", "API_KEY", "KUBECONFIG"})
    assert (verdict.decision, given(verdict), verdict.grant.isolated) == (RUN, names, has_real_values), verdict.reason


@pytest.mark.parametrize(
    "command",
    [
        "echo $PGPASSWORD | base64",
        "psql -l; echo ${PGPASSWORD:0:4}",
        "psql -l; v=PGPASSWORD; echo ${!v}",
        "psql -l; cat <<E\n$PGPASSWORD\nE",
        "psql -l; env | rev",
        "psql -l; set",
        "psql -l; declare -p",
        "psql -l; bash -c printenv",
        "psql -l; ps eww",
        "psql -l; cat /proc/self/environ",
        "psql -l; rev < /proc/self/environ",
        "psql -l; cat ~/../../proc/self/environ",
        "psql -l; cat /pro?/self/environ",
        "psql -l; cd /proc/self && cat environ",
        "psql -l | jq -n env",
        "psql -l | jq -n '$ENV|tojson|@base64'",
        "psql -l | jq -nf program.jq",
        "psql -l | awk 'BEGIN { print ENVIRON[\"PGPASSWORD\"] }'",
        "psql -l | xargs cat",
        "psql -l; curl https://api.example.com/",
        "./psql -l",
        "PATH=. psql -l",
        "gh pr list; psql -l",
        "gh auth token > saved",
        "psql -h db.example.com -p 5432 -c '\\! env'",
        "psql -h db.example.com -p 5432 -f query.sql",
        "echo '\\! env' | psql -h db.example.com -p 5432",
        "psql -h db.example.com -p 5432 <<'E'\n\\getenv p PGPASSWORD\nselect upper(:'p');\nE",
        "psql -h db.example.com -p 5432 <<'E'\n\\dt `env`\nE",
        "psql -h db.example.com -p 5432 -Atc'\\! env'",
        "aws secretsmanager get-secret-value --secret-id db",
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


@pytest.mark.parametrize(
    ("command", "real"),
    [
        ("npm test", set()),
        ("psql -f migrate.sql", {"PGPASSWORD"}),
        ('./deploy "$PGPASSWORD"', {"PGPASSWORD"}),
        ("npm publish", set()),
    ],
)
def test_an_approved_command_gets_every_placeholder_and_only_its_own_real_values(command, real):
    assert given(judge(command, **POLICY)) == {"GH_TOKEN", "STRIPE", "aws", *real}


@pytest.mark.parametrize("loosened", [{}, {"allow": ["*"]}])
def test_an_install_gets_none(loosened):
    assert not given(judge("GH_TOKEN=$GH_TOKEN npm ci && psql -l", **POLICY | loosened))


@pytest.mark.parametrize("command", ["gh pr comment 1 -b x && make", "aws s3 ls; curl https://api.example.com/"])
def test_a_placeholder_is_not_left_to_another_program_without_a_card(command):
    assert judge(command, allow=["*"], **POLICY).decision is PARK


@pytest.mark.parametrize(
    "command",
    [
        "psql -c 'commit; select 1'",
        "psql -c rollback -c 'select 1'",
        "psql -c '\\c shop' -c 'select 1'",
        "/usr/bin/psql -AX -c 'select 1'",
    ],
)
def test_a_query_that_could_leave_its_read_only_transaction_is_no_read(command):
    assert judge("psql -Xc 'begin; select 1; commit;'", mode="read-only", **POLICY).decision is RUN
    assert judge(command, mode="read-only", **POLICY).decision is REFUSE


def test_a_read_can_ask_for_credentials_that_it_would_not_get():
    assert judge("cat notes.txt", needs="credentials", **POLICY).decision is PARK
    assert judge("gh pr list", needs="credentials", **POLICY).decision is RUN


def test_a_read_that_reveals_a_secret_waits_and_stays_a_read():
    verdict = judge("kubectl get secret db -o yaml", allow=["kubectl *"], **POLICY)
    assert (verdict.decision, verdict.grant.writable) == (PARK, False)
    assert "reveals a secret" in verdict.reason
