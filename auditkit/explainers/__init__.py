"""Explainers: rules that fix a decision, and weights that apportion it."""
