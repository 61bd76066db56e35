"""Reading what the user supplies: audit files, YAML and tables."""
