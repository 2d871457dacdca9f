import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shmobster.redaction import Redactor
from shmobster.redaction.redactor import MARKER
from tests.redactor import samples
from tests.redactor.samples import Maker, armour

redact = Redactor().redact


def missed(place, secrets):
    wanted = place.replace("§", MARKER)
    return [clean for secret in secrets if (clean := redact(place.replace("§", secret))) != wanted]


@pytest.mark.parametrize("place", samples.TOKEN_PLACES)
def test_a_prefixed_token_is_removed_wherever_it_stands(place):
    assert not missed(place, [token for seed in range(10) for token in Maker(seed).tokens()])


@pytest.mark.parametrize("place", samples.KEY_PLACES)
def test_a_key_is_removed_where_its_place_says_it_is_one(place):
    assert not missed(place, [key for seed in range(20) for key in Maker(seed).api_keys()])


@pytest.mark.parametrize("place", samples.PASSWORD_PLACES)
def test_a_password_is_removed_and_its_surroundings_stay(place):
    assert not missed(place, [password for seed in range(20) for password in Maker(seed).passwords()])


@pytest.mark.parametrize("text", samples.ORDINARY)
def test_code_placeholders_and_references_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize("place", samples.DIGEST_PLACES)
def test_hashes_and_ids_are_left_alone(place):
    texts = [place.replace("§", key) for seed in range(20) for key in Maker(seed).api_keys()]
    assert [redact(text) for text in texts] == texts


def test_dense_text_is_judged_as_each_of_its_lines_would_be():
    maker = Maker(1)
    kinds = {samples.TOKEN_PLACES[0]: maker.tokens()} | dict.fromkeys(samples.KEY_PLACES, maker.api_keys())
    kinds |= dict.fromkeys(samples.PASSWORD_PLACES, maker.passwords())
    lines = [place.replace("§", secret) for place, secrets in kinds.items() for secret in secrets]
    assert redact("\n\n\n".join(lines)) == "\n\n\n".join(map(redact, lines))


def test_a_key_full_of_symbols_is_removed():
    keys = [Maker(seed).text(48, "abcdefghijklmnopqrstuvwxyz0123456789!@#$%^&*(-_=+)") + "7!" for seed in range(50)]
    assert not missed("SECRET_KEY = '§'", keys)


def test_an_encoded_image_is_left_alone():
    image = Maker(1).randbytes(3_000_000)
    for text in (base64.b64encode(image), base64.encodebytes(image), base64.urlsafe_b64encode(image)):
        assert Redactor().byte_spans(text) == []


@pytest.mark.parametrize("kind", ["", "RSA ", "OPENSSH ", "ENCRYPTED "])
@pytest.mark.parametrize("between", ["\n", "\r\n", "\\n", " ", "\n+", "\n    ", "\nkeys/a.pem:12:", '\\n" +\n  "'])
def test_a_private_key_is_removed_however_its_lines_are_joined(kind, between):
    lines = Maker(2).key_lines()
    clean = redact(between.join(["before", armour("BEGIN", kind), *lines, armour("END", kind), "after"]))
    assert not any(line[:8] in clean for line in lines)
    assert clean.startswith("before") and clean.endswith("after")


def test_either_end_of_a_private_key_is_removed():
    lines = Maker(3).key_lines()
    assert redact("\n".join([armour("BEGIN"), *lines, "$ ls"])) == f"{armour('BEGIN')}\n{MARKER}\n$ ls"
    assert redact("\n".join(["$ tail", *lines, armour("END")])) == f"$ tail\n{MARKER}\n{armour('END')}"


def test_a_private_key_that_was_encoded_again_is_removed():
    pem = "\n".join([armour("BEGIN"), *Maker(4).key_lines(), armour("END")])
    assert redact(f"tls.key: {base64.b64encode(pem.encode()).decode()}\n") == f"tls.key: {MARKER}\n"


def test_a_key_in_data_counts_against_its_value():
    secret = Maker(5).text(30)
    data = {"env": {"API_TOKEN": secret}, "id": secret, "n": 1}
    assert Redactor().tree([data]) == [data | {"env": {"API_TOKEN": MARKER}}]


def test_json_stays_json():
    for place in samples.KEY_PLACES + samples.PASSWORD_PLACES:
        assert json.loads(redact(json.dumps(place.replace("§", Maker(6).text(32)))))


def test_spans_count_characters():
    token = Maker(7).tokens()[0]
    text = f"é\udcff {token} 日本 {token}"
    assert [text[start:end] for start, end in Redactor().spans(text)] == [token, token]


PIECES = [*Maker(8).tokens(), *Maker(8).passwords(), *samples.ORDINARY, MARKER, armour("BEGIN"), armour("END")]
PIECES += [half for place in samples.KEY_PLACES + samples.PASSWORD_PLACES for half in place.split("§")]


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12))
def test_redacting_twice_changes_nothing_more(pieces):
    clean = redact("".join(pieces))
    assert redact(clean) == clean
