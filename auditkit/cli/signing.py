"""`auditkit keygen` and `auditkit sign`, and the signing options that `run` shares."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from auditkit.cli.terminal import say
from auditkit.errors import AuditError

if TYPE_CHECKING:
    from auditkit.archive.signing import Signing

_KEY = typer.Option(
    "--key",
    metavar="KEY",
    help="Sign with this PEM or PKCS#12 key. A passphrase is read from AUDITKIT_PASSPHRASE, "
    "or asked for.",
)
Key = Annotated[Path | None, _KEY]
Cert = Annotated[
    Path | None,
    typer.Option("--cert", metavar="CERT", help="The key's certificate, if not in or beside it."),
]
TimestampUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="Have this RFC 3161 server certify the time.")
]


def keygen(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the two files go.")],
    name: Annotated[str, typer.Option(help="The signer, as readers will see it.")] = (
        "auditkit signer"
    ),
    days: Annotated[int, typer.Option(min=1, max=36500, help="How long it can sign.")] = 3650,
    encrypt: Annotated[
        bool, typer.Option("--encrypt", help="Protect the key with a passphrase.")
    ] = False,
) -> None:
    """Make a signing key, DIR/signer.key, and its certificate, DIR/signer.crt."""
    from auditkit.archive.certificates import fingerprint
    from auditkit.archive.keys import PASSPHRASE_VARIABLE, generate_key

    passphrase = os.getenv(PASSPHRASE_VARIABLE) if encrypt else None
    if encrypt and not passphrase:
        if not sys.stdin.isatty():
            raise AuditError(
                f"--encrypt needs a terminal, or a passphrase in {PASSPHRASE_VARIABLE}."
            )
        passphrase = _ask("New passphrase", twice=True)
    key = generate_key(folder, name, days, passphrase)
    say(f"Key: {folder / 'signer.key'} (keep it secret)")
    say(f"Certificate: {folder / 'signer.crt'} (give it to whoever verifies)")
    say(f"Certificate's SHA-256: {fingerprint(key.certificate)}")


def sign(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The audit's folder.")],
    key: Annotated[Path, _KEY],
    cert: Cert = None,
    timestamp_url: TimestampUrl = None,
    reason: Annotated[
        str | None, typer.Option(help="What the signature means, such as 'Reviewed'.")
    ] = None,
) -> None:
    """Sign a saved audit, or add a further signature to a signed one."""
    from auditkit.archive.certificates import name_of
    from auditkit.archive.signing import sign_folder

    signing = prepare_signing(key, cert, timestamp_url, reason)
    number = sign_folder(folder, signing)
    say(f"Signed by {name_of(signing.key.certificate)}: signature {number} on {folder}")


def prepare_signing(
    key: Path, cert: Path | None, timestamp_url: str | None, reason: str | None = None
) -> "Signing":
    from auditkit.archive.keys import PassphraseNeeded, load_key
    from auditkit.archive.signing import Signing

    try:
        loaded = load_key(key, cert)
    except PassphraseNeeded:
        if not sys.stdin.isatty():
            raise
        loaded = load_key(key, cert, _ask(f"Passphrase for {key}"))
    return Signing.prepare(loaded, timestamp_url, reason)


def _ask(question: str, twice: bool = False) -> str:
    try:
        return typer.prompt(question, hide_input=True, confirmation_prompt=twice, err=True)
    except typer.Abort as stopped:
        # Typer would exit with 1, which reads as a failed audit.
        raise AuditError("No passphrase was given.") from stopped


def register(app: typer.Typer) -> None:
    app.command()(keygen)
    app.command()(sign)
