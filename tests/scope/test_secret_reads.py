"""Reads of other machines, buckets and stored copies, where no mask covers a secret. The commands are never run."""

import pytest

from tests.support.gate import PARK, RUN, judge


def decision(command):
    return judge(command, hosts=["web1:22"]).decision


@pytest.mark.parametrize(
    ("parks", "runs"),
    [
        ("aws s3 cp s3://infra/prod/terraform.tfstate -", "aws s3 cp s3://infra/logs/app.log -"),
        ("gsutil cat gs://infra/default.tfstate", "gsutil ls gs://infra/default.tfstate"),
        ("gcloud storage cat 'gs://infra/*'", "gcloud storage cat gs://infra/report.csv"),
        ("rclone cat remote:app/.env.production", "rclone cat remote:app/README.md"),
        ("consul kv get -recurse app", "consul kv get app/replicas"),
        ("etcdctl get /registry/secrets/shop/db", "etcdctl get /jobs/leader"),
        ("helm get values shop", "helm history shop"),
        ("helm status shop -o json", "helm status shop"),
        ("pulumi stack export", "pulumi stack ls"),
        (
            "aws ec2 describe-instance-attribute --instance-id i-1 --attribute userData",
            "aws ec2 describe-instance-attribute --instance-id i-1 --attribute instanceType",
        ),
        ("aws ec2 describe-launch-template-versions", "aws ec2 describe-launch-templates"),
        (
            "aws lambda list-functions --query 'Functions[0]'",
            "aws lambda list-functions --query 'Functions[].FunctionName'",
        ),
        ("gcloud compute instances describe a", "gcloud compute instances describe a --format='value(status)'"),
        ("gcloud run services describe a --format=json", "gcloud sql instances describe a"),
        ("ssh web1 cat /srv/app/.env", "ssh web1 tail -n 50 /var/log/nginx/error.log"),
        ("ssh web1 'cd /proc/1 && cat environ'", "ssh web1 cat /proc/meminfo"),
        ("ssh web1 sudo grep -r pass /etc", "ssh web1 sudo grep -r password /var/log"),
        ("ssh web1 'head /srv/app/*'", "ssh web1 'du -sh /srv/app/*'"),
        ("ssh web1 sudo getent shadow", "ssh web1 du -sh .env"),
        ("ssh web1 wc --files0-from=.env", "ssh web1 wc -l .env"),
        ("ssh web1 ps auxe", "ssh web1 'ps aux | grep nginx'"),
        ("ssh web1 docker inspect api", "ssh web1 \"docker inspect -f '{{.State.Status}}' api\""),
        ("kubectl exec api -- env", "kubectl exec api -- env LC_ALL=C df -h"),
        ("kubectl exec api -- sh -c 'echo $DB_PASSWORD'", "kubectl exec api -- sh -c 'a=1; echo $a $HOSTNAME'"),
        ("kubectl exec api -- cat /var/run/secrets/kubernetes.io/serviceaccount/token", "kubectl exec api -- ls /run"),
        ("kubectl exec db -- psql -c 'select 1'", "kubectl exec cache -- curl -s localhost:8080/health"),
    ],
)
def test_a_remote_read_parks_only_where_it_would_show_a_secret(parks, runs):
    assert (decision(parks), decision(runs)) == (PARK, RUN)


@pytest.mark.parametrize(
    ("parks", "runs"),
    [
        ("git show HEAD~9:.env | cut -d= -f2", "git show HEAD~9:.env.example"),
        ("git cat-file -p main:web/.npmrc", "git diff main -- web/.npmrc"),
        ("git log -p -- deploy/key.pem", "git log -p -- tests/fixtures/key.pem"),
        ("git blame ./.env", "git blame app.py"),
        ("git grep -h DB_ HEAD -- prod.env", "git grep process.env HEAD"),
        ("tar xOf backup.tgz app/.npmrc", "tar xOf backup.tgz app/README.md"),
        ("unzip -p backup.zip .env", "unzip -l backup.zip"),
    ],
)
def test_a_read_of_a_stored_copy_parks_only_if_it_names_a_secret_file(parks, runs):
    assert (decision(parks), decision(runs)) == (PARK, RUN)


def test_a_stored_copy_of_an_unmasked_file_is_read():
    assert judge("git show HEAD:.env.ci", unmask=[".env.ci"]).decision is RUN
