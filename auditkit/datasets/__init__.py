"""OpenXAI's benchmark: its datasets and its two reference models."""
