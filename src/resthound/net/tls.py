"""Whom we trust and who we say we are, and a failed handshake in plain words."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from resthound.files import read_file
from resthound.model.errors import UsageError

_CLIENT_CERTIFICATE = "the server wants a client certificate that it trusts; give one with --cert and --key"
_NO_TLS = "the server does not speak TLS on this port; try http://"
_ADVICE = {
    "CERTIFICATE_REQUIRED": _CLIENT_CERTIFICATE,
    "ALERT_UNKNOWN_CA": _CLIENT_CERTIFICATE,
    "ALERT_BAD_CERTIFICATE": _CLIENT_CERTIFICATE,
    "ALERT_CERTIFICATE": _CLIENT_CERTIFICATE,
    "ALERT_HANDSHAKE_FAILURE": "the server refused the handshake; it may want a client certificate (--cert, --key)",
    "WRONG_VERSION_NUMBER": _NO_TLS,
    "RECORD_LAYER_FAILURE": _NO_TLS,
}


@dataclass(frozen=True, slots=True)
class Tls:
    ca: Path | str | None = None  # trusted besides the system's authorities: a file, or an OpenSSL folder
    cert: Path | str | None = None
    key: Path | str | None = None
    insecure: bool = False

    def context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        # Python 3.13 began to refuse certificates that curl and browsers accept, as private authorities often issue.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if self.insecure:
            context.check_hostname = False
            context.verify_mode = ssl.CERT_NONE
        if self.ca:
            _trust(context, Path(self.ca))
        if self.cert:
            self._present(context, self.cert)
        elif self.key:
            raise UsageError("--key needs the certificate that it belongs to", hint="add --cert FILE")
        return context

    def _present(self, context: ssl.SSLContext, cert: Path | str) -> None:
        def refuse_to_prompt() -> str:
            raise UsageError(f"{self.key or cert}: the key is encrypted", hint="decrypt a copy with `openssl pkey`")

        for path in (cert, self.key):
            if path and not Path(path).exists():
                raise UsageError(f"{path}: no such file")
        try:
            context.load_cert_chain(cert, self.key, password=refuse_to_prompt)
        except OSError as error:
            raise UsageError(
                f"{cert}: cannot use the client certificate ({_words(error)})",
                hint="--cert takes a PEM certificate, and --key its PEM private key unless that is in the same file",
            ) from None


def _trust(context: ssl.SSLContext, path: Path) -> None:
    try:
        if path.is_dir():
            context.load_verify_locations(capath=path)
            return
        data = read_file(path)
        text = data.replace(b"\0", b"").decode("ascii", errors="ignore")  # PEM is ASCII, however it was saved
        context.load_verify_locations(cadata=text if "-----BEGIN" in text else data)
    except (ssl.SSLError, ValueError):
        raise UsageError(f"{path} holds no certificate", hint="--ca takes a PEM or DER file") from None
    except OSError as error:
        raise UsageError(f"{path}: {_words(error)}") from None


def _words(error: OSError) -> str:
    if isinstance(error, ssl.SSLError):
        return (getattr(error, "reason", None) or "not readable").replace("_", " ").lower()
    return (error.strerror or str(error)).lower()


def explain(error: ssl.SSLError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return (
            f"TLS: the server's certificate is not accepted ({error.verify_message.rstrip('.')}); "
            "name its authority with --ca FILE, or skip the check with --insecure"
        )
    return "TLS: " + next((advice for reason, advice in _ADVICE.items() if reason in str(error)), _words(error))
