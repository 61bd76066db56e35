"""A user's own folder of templates."""

import base64
import copy
import re

import pytest
from PIL import Image

from auditkit.errors import AuditError
from auditkit.report.html import render_html
from auditkit.report.theme import template_files
from tests.report.records import Page, finding, pdf_of, record, rule

RECORD = record("fail", rule("parity", finding("fail")))
PART = "parts/sign-off.html.j2"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "secret.css").write_text("outside")
    (tmp_path / "own" / "parts").mkdir(parents=True)
    return tmp_path / "own"


def test_a_logo_and_styles_travel_inside_the_report(folder):
    Image.new("RGB", (60, 20), "teal").save(folder / "logo.png")
    (folder / "custom.css").write_text("\ufeffh1 { background: url('./logo.png') }", "utf-8")
    embedded = base64.b64encode((folder / "logo.png").read_bytes()).decode()
    assert render_html(RECORD, folder).count(embedded) == 2
    assert pdf_of(RECORD, folder).pages[0].images[0].image.size == (60, 20)


def test_a_part_can_be_replaced_and_can_use_the_original(folder):
    (folder / PART).write_text(f'{{% include "bundled/{PART}" %}}{{% include "seal.j2" %}}')
    (folder / "seal.j2").write_text("Sealed: {{ record.title }}")
    assert re.search("Approved by.*Sealed: Loans", Page(render_html(RECORD, folder)).text)


def test_the_report_refers_to_nothing_outside_itself():
    html = render_html(RECORD)
    tags = Page(html).tags
    ids = [given["id"] for _, given in tags if "id" in given]
    assert len(ids) == len(set(ids))
    assert {given["href"] for _, given in tags if "href" in given} <= {f"#{name}" for name in ids}
    assert not re.search(r"src=|url\(|@import|<script|<link", html)
    assert "default-src 'none'" in html


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\n{% if %}", "line 2"),
        ("\n\n{{ record.titel }}", "line 3: .*titel"),
        ("{{ record.title|nofilter }}", "line 1: No filter"),
        ("{{ view.__class__.__mro__ }}", "unsafe"),
        ("{{ statement.func.__globals__ }}", "unsafe"),
        ('{% include "../secret.css" %}', "no template '../secret.css'"),
        ('{{ asset("../secret.css") }}', "no image or font"),
        ('{{ stylesheet("../secret.css") }}', "no stylesheet"),
    ],
)
def test_a_faulty_template_is_named_with_its_line(folder, source, message):
    (folder / PART).write_text(source)
    with pytest.raises(AuditError, match=f"sign-off.html.j2.*{message}"):
        render_html(RECORD, folder)


def test_a_template_cannot_change_the_record(folder):
    (folder / PART).write_text('{{ record.update(outcome="pass") }}{{ record.findings.clear() }}')
    given = copy.deepcopy(RECORD)
    render_html(given, folder)
    assert given == RECORD


def test_the_pdf_reads_no_file_that_a_template_names(folder):
    Image.new("RGB", (6, 2)).save(outside := folder.parent / "outside.png")
    (folder / PART).write_text(f'<img src="{outside.as_uri()}">')
    with pytest.raises(AuditError, match=r"outside\.png"):
        pdf_of(RECORD, folder)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("parts/signoff.html.j2", b"", "Did you mean 'parts/sign-off.html.j2'"),
        ("custom.css", "é".encode("utf-16"), "not UTF-8"),
        ("custom.css", b"h1 { background: url(../outside.png) }", "no image or font"),
        ("custom.css", b'@import "../secret.css";', "@import"),
        ("logo.png", b"not an image", "not a PNG"),
        ("logo.gif", b"GIF89a", "holds no template"),
    ],
)
def test_a_faulty_folder_is_refused_before_any_rendering(folder, name, content, message):
    (folder / name).write_bytes(content)
    with pytest.raises(AuditError, match=message):
        template_files(folder)


def test_a_link_out_of_the_folder_is_refused(folder):
    (folder / "custom.css").symlink_to(folder.parent / "secret.css")
    with pytest.raises(AuditError, match="outside the template folder"):
        template_files(folder)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(AuditError, match="absent does not exist"):
        template_files(tmp_path / "absent")
