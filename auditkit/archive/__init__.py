"""Signing, verifying and keeping audits."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from auditkit.errors import AuditError


class Rejected(AuditError):
    """The evidence was examined and does not hold. Any other error means it was not examined."""


@contextmanager
def importing_pyhanko() -> Iterator[None]:
    """Importing pyHanko warns that DSA is deprecated. That would alarm a signer, who uses RSA."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "DSA is deprecated")
        yield
