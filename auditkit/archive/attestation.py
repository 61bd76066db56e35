"""One signer's in-toto statement about the files of a folder, in a DSSE envelope."""

import base64
import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from cryptography import x509
from securesystemslib.dsse import Envelope
from securesystemslib.signer import CryptoSigner, SSlibKey

from auditkit.archive import Rejected
from auditkit.archive.certificates import Signer, to_der
from auditkit.archive.keys import SigningKey
from auditkit.errors import AuditError

PAYLOAD_TYPE = "application/vnd.in-toto+json"
STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:auditkit:audit:1"
# Named here, because the library's default may change and old evidence may not.
_SCHEME = "rsassa-pss-sha256"


@dataclass(frozen=True)
class Attestation:
    files: dict[str, str]
    signer: Signer
    reason: str | None


def attest(files: Mapping[str, str], key: SigningKey, time: datetime, reason: str | None) -> bytes:
    chain = [base64.b64encode(to_der(c)).decode() for c in (key.certificate, *key.issuers)]
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [{"name": name, "digest": {"sha256": files[name]}} for name in sorted(files)],
        "predicateType": PREDICATE_TYPE,
        "predicate": {"signed": time.isoformat(), "reason": reason, "certificates": chain},
    }
    envelope = Envelope(json.dumps(statement).encode(), PAYLOAD_TYPE, {})
    envelope.sign(CryptoSigner(key.private, _public_key(key.certificate)))
    return _serialise(envelope)


def read_attestation(name: str, content: bytes) -> Attestation:
    """Checks it against the certificate inside it. That shows it whole, not who made it."""
    try:
        envelope = Envelope.from_dict(json.loads(content))
        statement = json.loads(envelope.payload)
        chain = [
            x509.load_der_x509_certificate(base64.b64decode(text))
            for text in statement["predicate"]["certificates"]
        ]
        envelope.verify([_public_key(chain[0])], threshold=1)
        attestation = _parse(statement, chain)
    except Exception as problem:
        # Damaged input makes these libraries raise errors of every kind.
        raise Rejected(f"{name} is damaged: its signature does not hold.") from problem
    if _serialise(envelope) != content or len(envelope.signatures) != 1:
        raise Rejected(f"{name} has changed since it was signed.")
    kind = (envelope.payload_type, statement.get("_type"), statement.get("predicateType"))
    if kind != (PAYLOAD_TYPE, STATEMENT_TYPE, PREDICATE_TYPE):
        raise AuditError(f"{name} is a kind of attestation that this version does not know.")
    return attestation


def _parse(statement: Mapping[str, Any], chain: list[x509.Certificate]) -> Attestation:
    predicate = statement["predicate"]
    return Attestation(
        {subject["name"]: subject["digest"]["sha256"] for subject in statement["subject"]},
        Signer(chain[0], chain[1:], datetime.fromisoformat(predicate["signed"]).astimezone(UTC)),
        predicate["reason"],
    )


def _public_key(certificate: x509.Certificate) -> SSlibKey:
    return SSlibKey.from_crypto(certificate.public_key(), scheme=_SCHEME)


def _serialise(envelope: Envelope) -> bytes:
    """The one spelling that is accepted, so that no byte of the file is free to change."""
    fields = envelope.to_dict()
    fields["signatures"] = [{"keyid": s["keyid"], "sig": s["sig"]} for s in fields["signatures"]]
    return (json.dumps(fields, sort_keys=True) + "\n").encode()
