"""How images are divided into parts and varied."""

from auditkit.inputs.schema import Section


class ImageSettings(Section):
    pass
