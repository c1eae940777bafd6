"""Native Word charts. Word draws them with the reader's fonts, and edits their workbooks."""

import math

from django.template.loader import render_to_string
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml.parser import parse_xml
from docx.shared import Cm, Length
from docx.text.paragraph import Paragraph

from core.spreadsheets import write_xlsx
from xuejian.quality_report.blocks import ReportChart

_SHEET_NAME = "Sheet1"
_MAX_HEIGHT_CM = 20


def add_chart(paragraph: Paragraph, chart: ReportChart, number: int, width: Length) -> None:
    """Append `chart` to `paragraph`. `number` must be unique within the document."""
    package = paragraph.part.package
    workbook = Part(
        PackURI(f"/word/embeddings/chart{number}.xlsx"),
        CONTENT_TYPE.SML_SHEET,
        write_xlsx([chart.caption, chart.series_name], chart.points, title=_SHEET_NAME),
        package,
    )
    values = [value for _label, value in chart.points]
    context = {
        "chart": chart,
        "sheet": _SHEET_NAME,
        "last_row": len(values) + 1,
        # A margin on each side keeps a small change from looking steep.
        "axis_minimum": max(0, 5 * math.floor(min(values) / 5) - 5) if chart.kind == "line" else 0,
        "axis_maximum": chart.kind == "line" and min(100, 5 * math.ceil(max(values) / 5) + 5),
    }
    xml = render_to_string("quality_report/chart.xml", context)
    part = Part(
        PackURI(f"/word/charts/chart{number}.xml"), CONTENT_TYPE.DML_CHART, xml.encode(), package
    )
    part.load_rel(RELATIONSHIP_TYPE.PACKAGE, workbook, "rId1")
    height = min(0.8 + 0.5 * len(values), _MAX_HEIGHT_CM) if chart.kind == "bar" else 4.4
    drawing = {
        "number": number,
        "caption": chart.caption,
        "relationship_id": paragraph.part.relate_to(part, RELATIONSHIP_TYPE.CHART),
        "width": int(width),
        "height": int(Cm(height)),
    }
    paragraph.add_run().element.append(
        parse_xml(render_to_string("quality_report/drawing.xml", drawing))
    )
