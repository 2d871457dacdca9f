import pytest

from shmobster.settings.config import Config
from shmobster.settings.hosts import HostRule, policy_line
from shmobster.settings.policy import Policy


def hosts(*listed, registries=(), **policy):
    return Config().hosts_for(Policy(id="C1", cwd="/srv/app", hosts=listed, **policy), registries)


@pytest.mark.parametrize(
    ("entry", "host", "port", "admitted"),
    [
        ("api.example.com", "API.example.com.", 443, True),
        ("api.example.com", "api.example.com", 22, False),
        ("api.example.com", "api.example.com.evil.test", 443, False),
        ("https://api.example.com/v1", "api.example.com", 443, True),
        ("*.example.org", "a.b.example.org", 80, True),
        ("*.example.org", "example.org", 80, False),
        ("*.example.org", "badexample.org", 80, False),
        ("*.example.org", "evil.test/.example.org", 80, False),
        ("*.1", "127.0.0.1", 80, False),
        ("db.example.com:5432", "db.example.com", 5432, True),
        ("db.example.com:5432", "db.example.com", 443, False),
        ("db.example.com:5432", "db.example.com", None, True),
        ("[::1]:8080", "0:0:0:0:0:0:0:1", 8080, True),
    ],
)
def test_an_entry_admits_its_own_host_and_port(entry, host, port, admitted):
    assert hosts(entry).admits(host, port) is admitted


@pytest.mark.parametrize("entry", ["", "a b", "example.com:http", "example.com:70000", "api.*.com", "example.com:0"])
def test_a_malformed_entry_is_named(entry):
    with pytest.raises(ValueError, match="is not a host"):
        HostRule.parse(entry)


def test_repos_imply_github_and_a_profile_implies_aws_but_not_its_tenants():
    assert not hosts().admits("github.com", 443)
    assert hosts(github_repos="acme/app").admits("api.github.com", 443)
    assert not hosts(github_repos="acme/app").lists("api.github.com", 443)
    assert hosts(aws_profile="dev").admits("sts.eu-west-1.amazonaws.com", 443)
    assert not hosts(aws_profile="dev").admits("abc.execute-api.eu-west-1.amazonaws.com", 443)


@pytest.mark.parametrize("address", ["127.0.0.1", "10.1.2.3", "169.254.1.1", "::1", "::ffff:10.1.2.3", "100.64.0.1"])
def test_a_name_reaches_a_private_address_only_if_that_is_listed_too(address):
    assert not hosts("app.example.com").admits_address("app.example.com", address, 443)
    assert hosts("app.example.com", address.removeprefix("::ffff:")).admits_address("app.example.com", address, 443)


def test_a_registry_that_the_operator_named_may_be_on_a_private_network():
    assert hosts(registries=["https://mirror.example.com/x"]).admits_address("mirror.example.com", "10.1.2.3", 443)


def test_the_suggested_line_names_the_port_only_when_it_must():
    assert policy_line("Example.com", 443) == 'hosts: ["example.com"]'
    assert policy_line("::1", 5432) == 'hosts: ["[::1]:5432"]'
