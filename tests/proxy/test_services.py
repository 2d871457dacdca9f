"""Real clients against real servers: aws and moto, kubectl and an API server, the databases, and ssh."""

import asyncio
import base64
import contextlib
import getpass
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import botocore.session
import pytest
import trustme

from shmobster.grant import Grant
from tests.proxy.conftest import AS_NOBODY, SERVERS, Site, free_port, run, running, tls_for
from tests.support.gate import RUN, judge

EVERYTHING_INSIDE = '(env; cat "$AWS_CONFIG_FILE" "$KUBECONFIG" 2>&-) > seen'


@pytest.fixture
def profile(bench, monkeypatch):
    def write(key_id, secret, more=""):
        text = f"[profile dev]\nregion=us-east-1\naws_access_key_id={key_id}\naws_secret_access_key={secret}\n{more}"
        (bench.root / "aws").write_text(text)

    monkeypatch.setenv("AWS_CONFIG_FILE", str(bench.root / "aws"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(bench.root / "none"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    bench.settings["aws_profile"] = "dev"
    return write


async def test_aws_is_signed_again_outside(bench, authority, profile, monkeypatch):
    port, leaf = free_port(), bench.root / "leaf.pem"
    url = f"https://127.0.0.1:{port}"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(leaf)
    monkeypatch.setenv("INITIAL_NO_AUTH_ACTION_COUNT", "3")  # after these, moto checks every signature
    async with running([sys.executable, "-m", "moto.server", "-p", port, "-c", leaf, "-k", leaf], port):
        options = {"endpoint_url": url, "verify": os.environ["SSL_CERT_FILE"], "aws_access_key_id": "setup"}
        iam = botocore.session.Session().create_client("iam", "us-east-1", aws_secret_access_key="setup", **options)
        iam.create_user(UserName="bot")
        anything = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
        iam.put_user_policy(UserName="bot", PolicyName="all", PolicyDocument=json.dumps(anything))
        keys = iam.create_access_key(UserName="bot")["AccessKey"]
        profile(keys["AccessKeyId"], keys["SecretAccessKey"], f"endpoint_url={url}")
        bench.settings["hosts"] = [url]
        aws = f"aws --endpoint-url {url}"  # an older CLI ignores the profile's, and would turn to AWS itself
        made = await bench.approved(
            f"seq 300000 > a; {aws} s3 mb s3://shop && {aws} s3 cp --quiet a s3://shop/a; {EVERYTHING_INSIDE}"
        )
        read = await bench.isolated(
            f"{aws} s3 cp s3://shop/a - | cmp - a && {aws} iam list-users --query 'Users[0].UserName'"
        )
        changed = await bench.isolated(f"{aws} iam create-user --user-name eve; {aws} s3 rm s3://shop/a")
        minted = await bench.approved(f"{aws} sts get-session-token")
    assert (made.output, read.output) == ("make_bucket: shop\n", '"bot"\n')
    assert len(changed.notes) == 2 and all("ran as a read" in note for note in changed.notes)
    assert "approve ID with AWS_SECRET_ACCESS_KEY" in minted.notes[0]
    seen = (bench.cwd / "seen").read_text()
    assert keys["SecretAccessKey"] not in seen and keys["AccessKeyId"] not in seen


def grant_of_read(bench, command):
    verdict = judge(command, **{key: bench.settings[key] for key in ("hosts", "credentials")})
    assert verdict.decision is RUN and not verdict.changes, verdict.reason
    return verdict.grant


def kubeconfig(path, cluster, user):
    named = {"clusters": [{"name": "c", "cluster": cluster}], "users": [{"name": "u", "user": user}]}
    contexts = {"contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}], "current-context": "x"}
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | named | contexts))
    return {"KUBECONFIG": {"file": path}}


async def test_kubectl_uses_a_token_that_it_never_holds(bench):
    token, root, cluster_authority = "quince-cluster-token", bench.root, trustme.CA()
    store, peer, port = free_port(), free_port(), free_port()
    cluster_authority.cert_pem.write_to_path(root / "cluster.pem")
    cluster_authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(root / "leaf.pem")
    (root / "tokens").write_text(f'{token},bot,1,"system:masters"\n')
    run("openssl", "genrsa", "-out", root / "accounts.key", "2048")
    etcd = f"""etcd --data-dir {root}/etcd --unsafe-no-fsync --listen-peer-urls http://127.0.0.1:{peer}
        --listen-client-urls http://127.0.0.1:{store} --advertise-client-urls http://127.0.0.1:{store}"""
    server = f"""kube-apiserver --etcd-servers http://127.0.0.1:{store} --bind-address 127.0.0.1 --secure-port {port}
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --token-auth-file {root}/tokens
        --tls-cert-file {root}/leaf.pem --tls-private-key-file {root}/leaf.pem --service-account-issuer test
        --service-account-key-file {root}/accounts.key --service-account-signing-key-file {root}/accounts.key
        --service-cluster-ip-range 10.0.0.0/24"""
    url = f"https://127.0.0.1:{port}"
    cluster = {"server": url, "certificate-authority": "cluster.pem"}
    bench.settings |= {"hosts": [url], "credentials": kubeconfig(root / "kubeconfig", cluster, {"token": token})}
    kubectl = Path(shutil.which("kubectl", path=SERVERS)).resolve()
    bench.settings |= {"mounts": [kubectl.parent], "env": {"K": str(kubectl)}}
    async with running(etcd.split(), store), running(server.split(), port):
        made = await bench.approved(
            f"""until $K get namespace default &>/dev/null; do sleep 0.3; done
            $K create configmap plum; $K create serviceaccount app; $K create token app; {EVERYTHING_INSIDE}
            $K run web --image=none --overrides='{{"spec": {{"serviceAccountName": "app"}}}}'"""
        )
        grant = grant_of_read(bench, "kubectl exec web -- sh -c 'df -h | head'")
        entered = await bench.read("$K exec web -- sh -c 'df -h | head'", grant=grant)
        other = await bench.read("$K exec web -- sh -c 'rm x'", grant=grant)
        read = await bench.isolated(
            "$K get configmap plum -oname; $K auth can-i get pods; $K create configmap pear --dry-run=server -oname"
        )
        changed = await bench.isolated(
            "$K delete configmap plum; $K get --raw /api/v1/namespaces/default/pods/a/exec?command=rm; $K get cm plum"
        )
    assert made.output.startswith("configmap/plum created") and "new credential" in made.notes[0]
    assert (read.output, read.notes) == ("configmap/plum\nyes\nconfigmap/pear\n", ())
    assert "does not have a host" in entered.output and not entered.notes  # the server's answer: there is no node
    assert "ran as a read" in other.notes[0]
    assert changed.exit_code == 0 and ["ran as a read" in note for note in changed.notes] == [True, True]
    assert "token: placeholder" in (seen := (bench.cwd / "seen").read_text()) and token not in seen


async def test_an_eks_token_is_made_outside_and_a_proved_read_may_enter_a_pod(bench, authority, profile):
    profile("real-key-id", "real-secret-key")
    plugin = {"command": "aws", "args": ["--region", "eu-west-1", "eks", "get-token", "--cluster-name", "shop"]}
    async with Site.open(tls_for(authority)) as site:
        credentials = kubeconfig(bench.root / "kubeconfig", {"server": site.url}, {"exec": plugin})
        bench.settings |= {"hosts": [site.url], "credentials": credentials}
        grant = Grant(network=True, credentials=("KUBECONFIG",), pod_commands=(("df", "-h"),))
        call = f"""curl -s -H "Authorization: Bearer $(grep -o 'placeholder.*' $KUBECONFIG)" {site.url}/api/v1/pods/a"""
        result = await bench.read(f"{call}/exec?command=df'&'command=-h; {call}/exec?command=rm", grant=grant)
    [login] = site.logins
    signed = urlsplit(base64.urlsafe_b64decode(login.removeprefix("Bearer k8s-aws-v1.") + "==").decode())
    assert signed.netloc == "sts.eu-west-1.amazonaws.com" and result.output.startswith("Bearer placeholder")
    assert parse_qs(signed.query)["X-Amz-SignedHeaders"] == ["host;x-k8s-aws-id"] and "real-key-id" in signed.query


@contextlib.contextmanager
def open_folder():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        yield Path(folder)


async def test_a_postgresql_read_changes_nothing_directly_or_through_pgbouncer(bench):
    port, pooled = free_port(), free_port()
    with open_folder() as folder:
        (folder / "pw").write_text("quince-pw")
        (folder / "users").write_text('"app" "quince-pw"\n')
        (folder / "pool.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
            f"listen_port = {pooled}\nunix_socket_dir =\nauth_type = md5\nauth_file = {folder}/users\n"
            "pool_mode = transaction\ndefault_pool_size = 1\nstats_users = app\n"
        )
        run("initdb", "-N", "-U", "app", "-A", "md5", "--pwfile", folder / "pw", folder / "db", **AS_NOBODY)
        bench.addresses["db.test"] = ["127.0.0.1"]
        bench.settings["hosts"] = [f"{host}:{at}" for host in ("db.test", "127.0.0.0/8") for at in (port, pooled)]
        bench.settings |= {"credentials": {"PGPASSWORD": "quince-pw"}, "env": {"PGHOST": "db.test", "PGUSER": "app"}}
        server = ["postgres", "-D", folder / "db", "-p", port, "-h", "127.0.0.1", "-k", "", "-F"]
        async with running(server, port, **AS_NOBODY), running(["pgbouncer", folder / "pool.ini"], pooled, **AS_NOBODY):
            await bench.approved(
                f"""until pg_isready -p {port}; do sleep 0.1; done; psql -p {port} postgres -c "
                create table jobs as select generate_series(1, 9) id;
                create function claim(jobs) returns int language sql as 'delete from jobs returning id'" """
            )
            for at in (port, pooled):
                psql, claim = f"psql -p {at} postgres", "'select j.claim from jobs j'"
                for how in (
                    f"-c {claim}",
                    f"-AtX1c {claim}",
                    f"--no-psqlrc -c 'select nothing' -c {claim}",
                    f"<<< {claim}",
                ):
                    assert "read-only" in (await bench.isolated(f"{psql} {how}")).notes[0]
                counted = await bench.isolated(f"{psql} -XAt -c 'select count(*) from jobs' -c \"select '-X'\"")
                assert (counted.output, counted.notes) == ("9\n-X\n", ())
            console = await bench.isolated(f"psql -p {pooled} pgbouncer -Atc 'show version'")
            deleted = await bench.approved(f"psql -p {pooled} postgres -c 'delete from jobs'")
    assert console.output.startswith("PgBouncer") and deleted.output == "DELETE 9\n"


async def test_a_mysql_read_changes_nothing(bench):
    port = free_port()
    with open_folder() as folder:
        options = ["--no-defaults", f"--datadir={folder}/db", "--innodb-log-file-size=8M"]
        run("mariadb-install-db", *options, "--skip-test-db", **AS_NOBODY)
        options += [f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket", "--skip-grant-tables"]
        bench.settings["hosts"] = [f"127.0.0.1:{port}"]
        mysql = f"mysql -h 127.0.0.1 -P {port} -N"
        async with running(["mariadbd", *options], port, **AS_NOBODY):
            await bench.approved(
                f"""{mysql} -e 'create database s; create sequence s.invoice;
                create view s.next as select nextval(s.invoice)'"""
            )
            read = await bench.isolated(f"{mysql} -e 'select 42; commit; select * from s.next'")
            first = await bench.approved(f"{mysql} -e 'select * from s.next'")
    assert read.output.startswith("42\n") and "read-only" in read.notes[0] and first.output == "1\n"


async def test_a_sqlite_read_changes_nothing(bench):
    with contextlib.closing(sqlite3.connect(bench.cwd / "a.db")) as database:
        database.executescript("create table jobs as select 1")
    result = await bench.read("sqlite3 a.db 'delete from jobs'; sqlite3 a.db 'select count(*) from jobs'")
    assert "readonly" in result.output and result.output.endswith("\n1\n")


async def test_an_ssh_key_stays_outside_and_opens_only_its_known_hosts(bench):
    def sshd(name, port):
        settings = f"HostKey={root}/{name} AuthorizedKeysFile={root}/key.pub StrictModes=no PidFile=none UsePAM=no"
        argv = [shutil.which("sshd", path=SERVERS), "-D", "-f", "/dev/null", "-p", port, "-oListenAddress=127.0.0.1"]
        return running([*argv, *(f"-o{one}" for one in settings.split())], port)

    root, listed, other = bench.root, free_port(), free_port()
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for name in ("key", "listed", "other"):
        await asyncio.to_thread(
            run, "ssh-keygen", "-t", "ed25519", "-N", "", "-f", root / name, stdin=subprocess.DEVNULL
        )
    (root / "known").write_text(f"[127.0.0.1]:{listed} {(root / 'listed.pub').read_text()}")
    key = {"file": root / "key", "hosts": [f"127.0.0.1:{listed}"], "known_hosts": root / "known"}
    bench.settings |= {"hosts": [f"127.0.0.1:{other}"], "credentials": {"DEPLOY_KEY": key}}
    ssh = f"ssh -o BatchMode=yes {getpass.getuser()}@127.0.0.1"
    async with sshd("listed", listed), sshd("other", other):
        reached = await bench.isolated(f"{ssh} -p {listed} echo in; grep -rl PRIVATE /run")
        command = f"ssh -p {listed} {getpass.getuser()}@127.0.0.1 'ls -d /tmp | head -1'"
        read = await bench.read(command, grant=grant_of_read(bench, command))
        refused = await bench.approved(f"{ssh} -p {other} -o StrictHostKeyChecking=no echo in")
        (root / "known").write_text("")
        unknown = await bench.isolated(f"{ssh} -p {listed} echo in")
    assert (read.output, read.notes) == ("/tmp\n", ())
    assert reached.output == "in\n" and "Permission denied" in refused.output and "ssh-keyscan" in unknown.notes[0]
