import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509

from farmfork.brokers.certificates import RENEWAL_MARGIN, ensure_certificates
from farmfork_protocols.base import EPOCH
from farmfork_protocols.errors import InputError

NOW = datetime.now(UTC)
HOSTS = ["shop.example", "192.0.2.7", "2001:db8::7"]


def issue(folder, hosts=HOSTS, now=NOW):
    files = folder / "ca.pem", folder / "server.pem"
    ensure_certificates(*files, hosts, now)
    return [x509.load_pem_x509_certificate(file.read_bytes()) for file in files]


def shake_hands(folder, host):
    """In memory, with the checks that Python 3.13 makes by default."""
    trusting = ssl.create_default_context(cafile=folder / "ca.pem")
    trusting.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    serving = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    serving.load_cert_chain(folder / "server.pem")
    up, down = ssl.MemoryBIO(), ssl.MemoryBIO()
    client = trusting.wrap_bio(down, up, server_hostname=host)
    for side in (client, serving.wrap_bio(up, down, server_side=True)):
        with suppress(ssl.SSLWantReadError):
            side.do_handshake()
    client.do_handshake()


def test_a_strict_client_accepts_each_name_and_no_other(tmp_path):
    issue(tmp_path)
    for host in HOSTS:
        shake_hands(tmp_path, host)
    with pytest.raises(ssl.SSLCertVerificationError, match="mismatch"):
        shake_hands(tmp_path, "other.example")


def test_only_the_server_certificate_is_reissued_and_only_when_needed(tmp_path):
    authority, first = issue(tmp_path)
    assert issue(tmp_path, HOSTS[::-1], NOW + timedelta(days=365)) == [authority, first]
    _, renamed = issue(tmp_path, ["new.example"])
    shake_hands(tmp_path, "new.example")
    same, renewed = issue(tmp_path, ["new.example"], NOW + RENEWAL_MARGIN + timedelta(days=1))
    assert same == authority
    assert renewed.not_valid_after_utc > renamed.not_valid_after_utc


def test_a_new_authority_reissues_the_server_certificate(tmp_path):
    issue(tmp_path)
    (tmp_path / "ca-key.pem").unlink()
    issue(tmp_path)
    shake_hands(tmp_path, HOSTS[0])


def test_a_clock_at_1970_on_either_side_does_no_harm(tmp_path):
    for certificate in issue(tmp_path, now=EPOCH):
        assert certificate.not_valid_before_utc == EPOCH
        assert certificate.not_valid_after_utc.year >= 2035


def test_a_damaged_authority_is_reported_and_not_replaced(tmp_path):
    (tmp_path / "ca-key.pem").write_text("rubbish")
    with pytest.raises(InputError, match=r"ca-key\.pem is damaged"):
        issue(tmp_path)
