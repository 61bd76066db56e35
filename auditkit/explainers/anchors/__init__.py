"""Anchors: rules that fix the decision, each with a certificate of its precision."""
