from urllib.parse import parse_qs

import django_tables2 as tables
from django.template import RequestContext, Template
from lxml import html

from core.campus.models import Role, RoleGrant
from core.ui.tables import BaseTable, NumberColumn, render_tables
from tests.support.helpers import read_workbook_rows

MARKUP = '<b onclick="x">&'


class GrantTable(BaseTable):
    name = tables.Column("Name", accessor="user__name", linkify=lambda value: f"/?name={value}")
    role = tables.Column("Role")
    college = tables.Column("College", accessor="user__college__name", default="<none>")
    hidden = NumberColumn("Hidden", accessor="user_id", visible=False)


def build_grant_table(users):
    users.teacher.name, users.teacher.college = MARKUP, None
    users.teacher.save()
    rows = RoleGrant.objects.filter(role=Role.TEACHER).order_by("pk")
    return GrantTable(rows, title="Grants")


def test_cells_keep_typed_text_as_text_and_show_choice_labels(users, rf):
    table = build_grant_table(users).paginate()
    page = Template("{% load django_tables2 %}{% render_table table %}")
    document = html.fromstring(page.render(RequestContext(rf.get("/"), {"table": table})))
    assert [[cell.text_content() for cell in row] for row in document.xpath("//tbody/tr")] == [
        [MARKUP, str(Role.TEACHER.label), "<none>"],
        ["Other_Teacher", str(Role.TEACHER.label), "Arts"],
    ]
    assert document.xpath("//tbody//a/@href") == [f"/?name={MARKUP}", "/?name=Other_Teacher"]


def test_a_header_links_to_its_next_order_on_the_first_page(users, rf):
    request = rf.get("/", {"sort": "role", "page": "1", "q": MARKUP})
    table = build_grant_table(users)
    tables.RequestConfig(request).configure(table)
    page = Template("{% load django_tables2 %}{% render_table table %}")
    document = html.fromstring(page.render(RequestContext(request, {"table": table})))
    assert [parse_qs(url[1:]) for url in document.xpath("//th/a/@href")] == [
        {"sort": [order], "q": [MARKUP]} for order in ("name", "-role", "college")
    ]
    assert document.xpath("//th[@aria-sort='ascending']/a/text()") == ["Role"]


def test_a_download_has_the_values_that_django_tables2_would_export(users):
    class ExportTable(GrantTable):
        email = tables.Column("Email", accessor="user__email")

        def render_name(self, record, value):
            return f"{value} {record.role}"

        def value_email(self, **arguments):
            return arguments["value"].upper()

    table = ExportTable(RoleGrant.objects.order_by("pk"), title="Grants")
    assert read_workbook_rows(table.export_xlsx()) == list(table.as_values())


def test_a_download_has_plain_values_and_the_columns_that_the_page_leaves_out(users, rf):
    response = render_tables(rf.get("/?download=xlsx"), "", {"table": build_grant_table(users)})
    assert read_workbook_rows(response) == [
        ["Name", "Role", "College", "Hidden"],
        [MARKUP, str(Role.TEACHER.label), "", users.teacher.pk],
        ["Other_Teacher", str(Role.TEACHER.label), "Arts", users.other_teacher.pk],
    ]
