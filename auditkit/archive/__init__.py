"""Signing, verifying and keeping audits."""
