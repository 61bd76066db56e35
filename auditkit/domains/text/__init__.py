"""Texts: their words, and the ways in which they are varied."""
