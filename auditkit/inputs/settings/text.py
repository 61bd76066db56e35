"""How texts are divided into parts and varied."""

from auditkit.inputs.schema import Section


class TextSettings(Section):
    pass
