"""The certificates with which the proxy ends TLS, and those by which it verifies real servers."""

import datetime
import ipaddress
import os
import re
import ssl
import warnings
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import pkcs12
from cryptography.x509.oid import ExtendedKeyUsageOID

from shmobster.linux import memory_file
from shmobster.settings.hosts import is_address

JAVA_PASSWORD = "changeit"  # Java reads no certificate from a store without one; the store holds no secret
_PEM = serialization.Encoding.PEM
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_NAME = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "shmobster sandbox proxy")])


class Authority:
    """A certificate authority that only commands trust. Its key is never stored, and ends with the process."""

    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        signs_certificates = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        builder = self._builder(_NAME, self._key, days=3650).add_extension(x509.BasicConstraints(True, 0), True)
        self.pem = builder.add_extension(signs_certificates, True).sign(self._key, hashes.SHA256()).public_bytes(_PEM)
        self._contexts = lru_cache(maxsize=256)(self._make_context)

    def context_for(self, host: str) -> ssl.SSLContext:
        """A server's context, with a certificate for this host alone."""
        return self._contexts(host, datetime.date.today())

    def _make_context(self, host: str, _day: datetime.date) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.IPAddress(ipaddress.ip_address(host)) if is_address(host) else x509.DNSName(host)
        certificate = (
            self._builder(x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, host[-64:])]), key, days=30)
            .add_extension(x509.SubjectAlternativeName([name]), False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), False)
            .sign(self._key, hashes.SHA256())
        )
        private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with os.fdopen(memory_file("certificate"), "wb", buffering=0) as file:  # ssl loads a key only from a path
            file.write(private + certificate.public_bytes(_PEM))
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    @staticmethod
    def _builder(subject: x509.Name, key: ec.EllipticCurvePrivateKey, days: int) -> x509.CertificateBuilder:
        start = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
        end = start + datetime.timedelta(days=days)
        builder = x509.CertificateBuilder(_NAME, subject, key.public_key(), x509.random_serial_number(), start, end)
        return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), False)


class Trust:
    """The authorities that vouch for real servers, and the same with the proxy's own, as commands get them."""

    def __init__(self, files: Iterable[str], own: Authority) -> None:
        # Only the certificates are taken, since a bundle may share its file with a private key.
        found = (block for path in files for block in _CERTIFICATE.findall(Path(path).read_bytes()))
        self._real = b"".join(block + b"\n" for block in dict.fromkeys(found))
        self.authority, self.bundle = own, own.pem + self._real

    @cached_property
    def context(self) -> ssl.SSLContext:
        """For connecting to a real server. The first use is slow."""
        return client_context(self._real.decode())

    @cached_property
    def java_store(self) -> bytes:
        """The bundle as Java reads it. The first use is slow."""
        with warnings.catch_warnings(action="ignore"):  # some public roots have serial numbers that it deprecates
            certificates = [pkcs12.PKCS12Certificate(one, None) for one in x509.load_pem_x509_certificates(self.bundle)]
        return pkcs12.serialize_java_truststore(
            certificates, serialization.BestAvailableEncryption(JAVA_PASSWORD.encode())
        )


@lru_cache(maxsize=32)
def client_context(authorities: str | None) -> ssl.SSLContext:
    """A context that trusts these PEM certificates alone. With None, it verifies nothing."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_alpn_protocols(["http/1.1"])
    if authorities is None:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif authorities:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.load_verify_locations(cadata=authorities)
    return context


def trust_in(files: Iterable[str]) -> Trust:
    """The trust that these bundles give. It is worked out again when one of them changes."""
    return _trust(tuple((path, Path(path).stat().st_mtime_ns) for path in files))


@lru_cache(maxsize=16)
def _trust(stamps: tuple[tuple[str, int], ...]) -> Trust:
    return Trust((path for path, _ in stamps), authority())


@cache
def authority() -> Authority:
    """This process's own."""
    return Authority()
