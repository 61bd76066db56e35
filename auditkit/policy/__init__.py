"""Policies: their schema, loading and verdicts. A policy judges and never computes."""
