"""How the report looks and what it leaves out."""

from auditkit.inputs.schema import Section


class ReportSettings(Section):
    pass
