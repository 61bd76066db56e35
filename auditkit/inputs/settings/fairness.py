"""What the fairness checks need beyond the groups."""

from auditkit.inputs.schema import Section


class FairnessSettings(Section):
    pass
