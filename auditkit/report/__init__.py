"""The report: views of audit.json, and nothing else."""
