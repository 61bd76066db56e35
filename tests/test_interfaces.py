"""Names that outside programs rely on. Add to these lists; never take from them."""

import json
import re

import auditkit
from tests.conftest import ROOT

RELEASED_MEASURES = (ROOT / "tests" / "released_measures.txt").read_text(encoding="utf-8").split()


def test_exports():
    assert set(auditkit.__all__) >= {
        *("AuditError", "Report", "Subject", "audit", "explain", "find_anchors")
    }


def test_every_released_measure_is_listed_once(cli):
    entries = json.loads(cli("measures", "--json").out)
    names = [entry["measure"] for entry in entries]
    assert len(names) == len(set(names))
    assert set(names) >= set(RELEASED_MEASURES)
    assert entries[names.index("robustness.flip_rate")]["kinds"][0] == "tabular"
    assert "fairness.impact_ratio" in cli("measures").out


def test_links_between_the_docs_lead_somewhere():
    def anchors_in(page):
        headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w\- ]", "", h.lower()).replace(" ", "-") for h in headings}

    broken = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for link in re.findall(r"\]\((?!http)(.+?)\)", page.read_text(encoding="utf-8")):
            name, _, anchor = link.partition("#")
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors_in(target)):
                broken.append(f"{page.name}: {link}")
    assert broken == []
