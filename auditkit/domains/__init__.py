"""For each kind of input, its interpretable parts and how they are perturbed."""
