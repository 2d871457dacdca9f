import pytest
from aiohttp import web

from shmobster.grant import Grant
from shmobster.sandbox.process import bubblewrap
from shmobster.sandbox.process.landlock import find_landlock
from tests.support.servers import listening

ASSUMED = """<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>role-key-id</AccessKeyId>
<SecretAccessKey>role-secret-key</SecretAccessKey><SessionToken>role-session-token</SessionToken>
<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>"""


async def test_a_credential_reaches_only_a_command_that_was_granted_it(bench):
    bench.settings["credentials"] = {"API_KEY": "quince-quince"}
    assert (await bench.free("echo ${#API_KEY}")).output == "0\n"
    result = await bench.approved("echo ${#API_KEY} $API_KEY")
    assert result.output.startswith("13 ") and "quince" not in result.output


@pytest.mark.parametrize("landlock", [find_landlock, lambda: None])
async def test_unapproved_credentials_cannot_be_read_back_through_a_link(bench, monkeypatch, landlock):
    monkeypatch.setattr(bubblewrap, "find_landlock", landlock)
    bench.write({bench.root / "kubeconfig": "token: quince-quince"})
    bench.settings["credentials"] = {"API_KEY": "quince-quince", "KUBECONFIG": {"file": bench.root / "kubeconfig"}}
    await bench.free("ln -s /proc/self/environ a; ln -s /run b")
    command = "(cat a; grep -Rs . b) 2>&- | grep -ac quince"
    assert (await bench.approved(command)).output == "1\n"
    assert (await bench.isolated(command)).output == "0\n"


async def test_a_policys_path_into_the_directory_does_not_apply_to_unapproved_credentials(bench):
    bench.settings |= {"credentials": {"API_KEY": "quince-quince"}, "env": {"PATH": "/workspace:/usr/bin"}}
    await bench.approved("echo 'echo planted' > ls; chmod +x ls")
    assert (await bench.approved("ls")).output == "planted\n"
    assert (await bench.isolated("ls")).output == "ls\n"


async def test_a_file_credential_is_only_at_its_variable_and_its_secrets_are_redacted(bench):
    bench.write({"kubeconfig": "server: cluster.example.com\ntoken: quince-quince\n"})
    bench.settings["credentials"] = {"KUBECONFIG": {"file": bench.cwd / "kubeconfig"}}
    assert "Permission denied" in (await bench.read("cat kubeconfig")).output
    result = await bench.isolated('tac "$KUBECONFIG" | cut -d" " -f2')
    assert "cluster.example.com" in result.output and "quince" not in result.output


async def test_a_command_cannot_point_a_credential_at_another_file(bench):
    bench.write({bench.home.config_file: "quince"})
    bench.settings["credentials"] = {"KUBECONFIG": {"file": bench.cwd / "kubeconfig"}}
    await bench.free(f"ln -s {bench.home.config_file} kubeconfig")
    result = await bench.approved('cat "$KUBECONFIG" 2>&-')
    assert result.output == "" and "behind a link" in result.notes[0]


@pytest.fixture
def aws(bench, monkeypatch):
    bench.write({bench.root / "keys": "[base]\naws_access_key_id=base-key-id\naws_secret_access_key=base-secret-key"})
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(bench.root / "keys"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(bench.root / "aws"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "bots-key-id")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "bots-secret-key")
    bench.settings["aws_profile"] = "dev"
    return lambda text: (bench.root / "aws").write_text(f"[profile dev]\nregion=eu-west-1\n{text}")


async def test_a_role_is_assumed_outside_once_and_its_keys_come_in_only_if_handed_over(bench, aws, monkeypatch):
    async def assume(request):
        calls.append(await request.post())
        return web.Response(text=ASSUMED)

    calls, sts = [], web.Application()
    sts.router.add_post("/", assume)
    aws("role_arn=arn:aws:iam::123456789012:role/dev\nsource_profile=base")
    async with listening(sts) as url:
        monkeypatch.setenv("AWS_ENDPOINT_URL", url)
        shouted = (await bench.approved("(env; cat $AWS_CONFIG_FILE) | tr a-z A-Z")).output
        grant = Grant(network=True, aws=True, aws_keys=True)
        plain = (await bench.read("echo $AWS_REGION $AWS_SECRET_ACCESS_KEY $AWS_SESSION_TOKEN", grant=grant)).output
    assert "[PROFILE DEV]" in shouted and not any(kind in shouted for kind in ("BASE-", "BOTS-", "ROLE-"))
    assert plain.startswith("eu-west-1 [") and "role-" not in plain and len(calls) == 1
    assert "AWS" not in (await bench.read("env")).output


async def test_a_profile_with_no_keys_falls_back_to_nothing_and_says_so(bench, aws):
    aws("")
    result = await bench.approved("echo ${#AWS_ACCESS_KEY_ID}")
    assert result.output == "0\n" and "holds no credentials" in result.notes[0]
    assert "aws configure --profile dev" in result.notes[0]
