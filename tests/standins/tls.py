"""Mutual TLS in front of a port on loopback, since Temporal's development server speaks only plain text."""

import asyncio
import ssl
import threading
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def _certify(folder, name, authority=None):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name.from_rfc4514_string(f"CN={name}")
    issuer, signing = authority or (subject, key)
    day = timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(
            issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
        )
        .add_extension(x509.BasicConstraints(ca=authority is None, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(f"{name}.test")]), critical=False)
        .sign(signing, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / f"{name}.pem").write_bytes(certificate.public_bytes(pem))
    (folder / f"{name}.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return subject, key


async def _copy(reader, writer):
    with suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(chunk)
    writer.close()


@contextmanager
def demanding_certificates(folder, port):
    """Its address, and the variables with which Temporal's client gets through."""
    authority = _certify(folder, "authority")
    for name in ("temporal", "client"):
        _certify(folder, name, authority)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "temporal.pem", folder / "temporal.key")
    context.load_verify_locations(folder / "authority.pem")
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def relay(reader, writer):
        with suppress(OSError):
            answers, onward = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(_copy(reader, onward), _copy(answers, writer))
        writer.close()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        loop = runner.get_loop()
        server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, ssl=context))
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        variables = {
            "TEMPORAL_TLS": "true",
            "TEMPORAL_TLS_SERVER_NAME": "temporal.test",
            "TEMPORAL_TLS_SERVER_CA_CERT_PATH": folder / "authority.pem",
            "TEMPORAL_TLS_CLIENT_CERT_PATH": folder / "client.pem",
            "TEMPORAL_TLS_CLIENT_KEY_PATH": folder / "client.key",
        }
        try:
            yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}", variables
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            server.close()
