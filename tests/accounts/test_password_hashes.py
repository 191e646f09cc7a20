import itertools

import argon2
import bcrypt
import pytest
from django.contrib.auth import hashers
from django.test import Client
from hypothesis import given
from hypothesis import strategies as st

from tenancy.errors import Invalid
from tenancy.models import AuditEvent, User
from tenancy.password_hashes import ScryptHasher, clean_password_hash
from tests.support.api import refusal

OLD = "their old pässword"
SALT = "saltsaltsaltsaltsalt12"


def bare_bcrypt(password=OLD):
    return bcrypt.hashpw(password.encode()[:72], bcrypt.gensalt(4)).decode()


def phc_argon2(kind):
    return argon2.PasswordHasher(time_cost=2, memory_cost=64, parallelism=1, type=kind).hash(OLD)


HASHES = {
    "pbkdf2": hashers.PBKDF2PasswordHasher().encode(OLD, SALT, 1000),
    "pbkdf2 sha1": hashers.PBKDF2SHA1PasswordHasher().encode(OLD, SALT, 1000),
    "scrypt": hashers.ScryptPasswordHasher().encode(OLD, SALT, 16, 8, 1),
    "django argon2": "argon2" + phc_argon2(argon2.Type.ID),
    "django bcrypt": hashers.BCryptPasswordHasher().encode(OLD, bcrypt.gensalt(4)),
    "django bcrypt sha256": hashers.BCryptSHA256PasswordHasher().encode(OLD, bcrypt.gensalt(4)),
    **{f"bcrypt {mark}": bare_bcrypt().replace("$2b$", mark) for mark in ("$2a$", "$2b$", "$2y$")},
    "argon2i": phc_argon2(argon2.Type.I),
    "argon2id with its costs in another order": phc_argon2(argon2.Type.ID).replace("t=2,p=1", "p=1,t=2"),
}


def move_in(cast, password_hash, email="old@example.com", verified=True):
    return cast.partner.post("users", {"email": email, "emailVerified": verified, "passwordHash": password_hash})


def signs_in(password, email="old@example.com"):
    client = Client()
    client.post("/accounts/login/", {"login": email, "password": password})
    return client.get("/api/me").status_code == 200


@pytest.mark.parametrize("form", HASHES)
def test_the_old_password_signs_in_and_is_rehashed(cast, form):
    assert move_in(cast, HASHES[form]).status_code == 201
    assert not signs_in("another password")
    assert signs_in(OLD)
    assert hashers.identify_hasher(User.objects.get(email="old@example.com").password) is hashers.get_hasher()
    assert signs_in(OLD)


def test_bcrypt_still_reads_only_72_bytes(cast):
    move_in(cast, bare_bcrypt("ä" * 50))
    assert signs_in("ä" * 50)


def test_scrypt_past_openssls_default_memory_and_djangos_column(cast):
    stored = ScryptHasher().encode(OLD, SALT + "more", 2**15, 8, 1)
    assert len(stored) > 128
    move_in(cast, stored)
    assert signs_in(OLD)


def test_an_unverified_address_is_verified_first(cast):
    move_in(cast, HASHES["pbkdf2"], verified=False)
    assert not signs_in(OLD)


def test_a_hash_never_replaces_a_password(cast):
    assert refusal(move_in(cast, HASHES["pbkdf2"], cast.cy.email)) == (409, "email_taken")
    assert not signs_in(OLD, cast.cy.email)


def test_a_hash_is_in_no_answer_or_log(cast, caplog):
    secret = HASHES["pbkdf2"].rpartition("$")[2]
    answers = [move_in(cast, each).content for each in (HASHES["pbkdf2"] + "x", HASHES["pbkdf2"], HASHES["pbkdf2"])]
    assert secret not in repr([answers, cast.partner.rows("users"), list(AuditEvent.objects.values()), caplog.text])


@pytest.mark.parametrize(
    "text",
    [
        OLD,
        "5f4dcc3b5aa765d61d8327deb882cf99",
        "md5$salt$abc",
        "!plain text",
        *(each[:-9] + "$" for each in HASHES.values()),
    ],
    ids=itertools.count(),
)
def test_an_unknown_form_is_refused(text):
    with pytest.raises(Invalid, match="known form"):
        clean_password_hash(text)


@pytest.mark.parametrize(
    ("form", "cheap", "costly"),
    [
        ("pbkdf2", "$1000$", "$3000001$"),
        ("bcrypt $2b$", "$04$", "$15$"),
        ("scrypt", "$16$", "$1048576$"),
        ("scrypt", "$8$1$", "$8$99999$"),
        ("argon2i", "m=64,", "m=1048576,"),
        ("argon2i", "t=2,", "t=9999,"),
        ("argon2i", "m=64,t=2,p=1", "m=4096,t=2,p=64"),
    ],
)
def test_a_costly_hash_is_refused(cast, form, cheap, costly):
    assert refusal(move_in(cast, HASHES[form].replace(cheap, costly))) == (400, "password_hash_too_costly")


@given(st.sampled_from(sorted(HASHES)), st.integers(0, 127), st.sampled_from(["", "$", "0", "1", "=", ",", "é", "z"]))
def test_a_damaged_hash_is_refused_or_can_be_checked(form, place, text):
    try:
        stored = clean_password_hash(HASHES[form][:place] + text + HASHES[form][place + 1 :])
    except Invalid:
        return
    assert not hashers.check_password("another password", stored)
