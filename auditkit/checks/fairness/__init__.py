"""The fairness checks, and the methods that only they use."""
