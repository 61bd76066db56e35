"""Numerical searches and probes that test whether a model can be gamed, or games its auditor."""
