"""How the quality of explanations is measured."""

from auditkit.inputs.schema import Section


class ExplanationSettings(Section):
    pass
