"""Checks of whether explanations can be trusted."""
