"""Where the public datasets are."""

import os
from pathlib import Path

DATA = Path(os.getenv("AUDITKIT_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
