"""Tree ensembles in one flat form, for compiled scoring and for exact reasoning."""
