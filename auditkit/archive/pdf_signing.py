"""Adds a PAdES signature to the report, with an RFC 3161 timestamp if asked."""

import io
from urllib.parse import urlsplit

from asn1crypto.keys import PrivateKeyInfo
from cryptography.hazmat.primitives import serialization

from auditkit.archive import importing_pyhanko
from auditkit.archive.certificates import to_asn1, wait_for
from auditkit.archive.keys import SigningKey
from auditkit.errors import AuditError

with importing_pyhanko():
    from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
    from pyhanko.sign import fields, signers, timestamps
    from pyhanko_certvalidator.registry import SimpleCertificateStore

_DIGEST = "sha256"
_TIMEOUT_SECONDS = 20


class _Timestamper(timestamps.HTTPTimeStamper):
    async def async_timestamp(self, message_digest: bytes, md_algorithm: str) -> object:
        try:
            return await super().async_timestamp(message_digest, md_algorithm)
        except (OSError, ValueError, TypeError) as problem:
            # The host alone, because the URL may carry a password.
            host = urlsplit(self.url).hostname
            cause = problem.__cause__ or problem
            why = getattr(cause, "message", None) or str(cause) or type(cause).__name__
            raise AuditError(f"No timestamp came from {host}: {why}.") from problem


class _Writer(IncrementalPdfFileWriter):
    def _update_meta(self) -> None:
        """Leave the metadata alone, so that `verify` can forbid a later signer to change it."""


def connect_timestamper(url: str) -> timestamps.TimeStamper:
    """Asks for a trial timestamp, which signing needs anyway to reserve space for the real one."""
    if not url.lower().startswith(("http://", "https://")):
        raise AuditError("The timestamp server's URL must begin with http:// or https://.")
    timestamper = _Timestamper(url, timeout=_TIMEOUT_SECONDS)
    wait_for(timestamper.async_dummy_response(_DIGEST))
    return timestamper


def sign_pdf(
    pdf: bytes,
    key: SigningKey,
    number: int,
    reason: str | None = None,
    timestamper: timestamps.TimeStamper | None = None,
) -> bytes:
    """The PDF with the signature appended. It draws nothing: readers show it in their own panel."""
    private = key.private.private_bytes(
        serialization.Encoding.DER, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    signer = signers.SimpleSigner(
        to_asn1(key.certificate),
        PrivateKeyInfo.load(private),
        SimpleCertificateStore.from_certs([to_asn1(issuer) for issuer in key.issuers]),
    )
    details = signers.PdfSignatureMetadata(
        field_name=f"Signature{number}",
        md_algorithm=_DIGEST,
        reason=reason,
        subfilter=fields.SigSeedSubFilter.PADES,
    )
    signing = signers.PdfSigner(details, signer, timestamper=timestamper)
    return wait_for(signing.async_sign_pdf(_Writer(io.BytesIO(pdf)))).getvalue()
