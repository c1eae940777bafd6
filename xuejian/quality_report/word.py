"""Writing a report as a Word file, laid out like a Chinese office's document.

The file names its fonts and holds no images, so the server needs no fonts.
"""

import re
import unicodedata
from dataclasses import replace
from io import BytesIO
from itertools import count

import docx
from django.utils import timezone
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from docx.document import Document
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT, WD_TABLE_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml.ns import nsdecls, qn
from docx.oxml.parser import parse_xml
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Emu, Mm, Pt, RGBColor
from docx.styles.style import ParagraphStyle

from xuejian.quality_report.blocks import QualityReport, ReportChart, ReportTable
from xuejian.quality_report.word_charts import add_chart

_TEXT_WIDTH = Mm(156)
_RED = RGBColor(0xE0, 0, 0)
_CHINESE_DIGITS = "一二三四五六七八九十"
# In a table, a Chinese character is as wide as two of these characters.
_LINE_CHARACTERS, _MAX_COLUMN_CHARACTERS, _CELL_MARGIN_CHARACTERS = 98, 20, 1.5
_MAX_UNBROKEN_ROWS = 8
_INVALID_XML_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write_docx(report: QualityReport) -> bytes:
    document = docx.Document()
    _set_up_page(document)
    _define_styles(document)
    properties = document.core_properties
    properties.title, properties.author = _clean_text(report.title), _clean_text(report.issuer)
    properties.comments = properties.last_modified_by = ""
    properties.created = properties.modified = timezone.now()

    document.add_paragraph(_clean_text(report.letterhead), "Letterhead")
    document.add_paragraph(_clean_text(report.title), "Title")
    if report.subtitle:
        document.add_paragraph(_clean_text(report.subtitle), "Subtitle")
    table_numbers, chart_numbers = count(1), count(1)
    for index, section in enumerate(report.sections):
        prefix = f"{index + 1}. " if get_language() == "en" else f"{_CHINESE_DIGITS[index]}、"
        document.add_paragraph(prefix + section.heading, "Heading 1")
        for block in section.blocks:
            match block:
                case ReportTable():
                    _add_table(document, block, next(table_numbers))
                case ReportChart():
                    _add_figure(document, block, next(chart_numbers))
                case str():
                    document.add_paragraph(_clean_text(block), "Body Text")
    document.paragraphs[-1].paragraph_format.keep_with_next = True
    document.add_paragraph(_clean_text(f"{report.issuer}\n{report.date}"), "Signature")
    file = BytesIO()
    document.save(file)
    return file.getvalue()


def _clean_text(text: str) -> str:
    return _INVALID_XML_CHARACTERS.sub("", text)


def _build_element(tag: str, attributes: str = "", content: str = "") -> BaseOxmlElement:
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{content}</w:{tag}>")


def _set_up_page(document: Document) -> None:
    section = document.sections[0]
    section.page_width, section.page_height = Mm(210), Mm(297)
    section.top_margin, section.bottom_margin = Mm(37), Mm(35)
    section.left_margin, section.right_margin = Mm(28), Mm(26)
    section.footer_distance = Mm(22)
    footer = section.footer.paragraphs[0]
    footer.add_run("— ")
    footer.add_run().element.addnext(
        _build_element("fldSimple", 'w:instr="PAGE"', "<w:r><w:t>1</w:t></w:r>")
    )
    footer.add_run(" —")
    settings = document.settings.element
    for language in settings.xpath("w:themeFontLang"):
        language.set(qn("w:eastAsia"), "zh-CN")
    for mode in settings.xpath(".//w:compatSetting[@w:name='compatibilityMode']"):
        mode.set(qn("w:val"), "15")


def _define_styles(document: Document) -> None:
    center, is_english = WD_ALIGN_PARAGRAPH.CENTER, get_language() == "en"
    body_size, line_height = (12, 18) if is_english else (16, 28)

    def define_style(name: str, font: str, size: float, **layout: object) -> ParagraphStyle:
        styles = document.styles
        style: ParagraphStyle = (
            styles[name] if name in styles else styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        )
        # The template's theme fonts, colours and borders would override these settings.
        for element in style.element.xpath("w:rPr | w:pPr/w:pBdr | w:pPr/w:numPr"):
            element.getparent().remove(element)
        style.font.name, style.font.size = "Times New Roman", Pt(size)
        style.element.rPr.rFonts.set(qn("w:eastAsia"), font)
        style.element.rPr.append(_build_element("lang", 'w:eastAsia="zh-CN"'))
        defaults = {"space_before": Pt(0), "space_after": Pt(0), "line_spacing": 1}
        for attribute, value in (defaults | layout).items():
            setattr(style.paragraph_format, attribute, value)
        return style

    body = {"line_spacing": Pt(line_height), "first_line_indent": Pt(2 * body_size)}
    define_style("Normal", "宋体", 10.5)
    define_style("Body Text", "仿宋", body_size, alignment=WD_ALIGN_PARAGRAPH.JUSTIFY, **body)
    define_style("Heading 1", "黑体", 16, space_before=Pt(10), **body).font.bold = is_english
    define_style("Title", "宋体", 22, alignment=center, space_after=Pt(12)).font.bold = True
    define_style("Subtitle", "楷体", 14, alignment=center, space_after=Pt(12))
    define_style("Caption", "黑体", 11, alignment=center, space_before=Pt(8), space_after=Pt(5))
    define_style("Figure", "宋体", 10.5, alignment=center, space_before=Pt(8), keep_with_next=True)
    cell = {
        "alignment": center,
        "line_spacing": Pt(13),
        "space_before": Pt(2),
        "space_after": Pt(3),
    }
    define_style("Table Text", "宋体", 9, **cell)
    define_style("Table Heading", "黑体", 9, keep_with_next=True, **cell).font.bold = is_english
    define_style(
        "Table Note", "楷体", 9, line_spacing=Pt(13), space_before=Pt(3), space_after=Pt(4)
    )
    define_style("Footer", "宋体", 14, alignment=center)
    define_style(
        "Signature",
        "仿宋",
        body_size,
        alignment=WD_ALIGN_PARAGRAPH.RIGHT,
        right_indent=Pt(2 * body_size),
        line_spacing=Pt(line_height),
        space_before=Pt(line_height),
        keep_together=True,
    )
    for margin in document.styles["Table Grid"].element.xpath(".//w:tblCellMar/*[@w:w!='0']"):
        margin.set(qn("w:w"), "40")  # twentieths of a point
    letterhead = define_style("Letterhead", "宋体", 30, alignment=center, space_after=Pt(24))
    letterhead.font.bold, letterhead.font.color.rgb = True, _RED
    rule = f'<w:bottom w:val="single" w:sz="18" w:space="10" w:color="{_RED}"/>'
    letterhead.element.pPr.insert(0, _build_element("pBdr", content=rule))


def _add_table(document: Document, content: ReportTable, number: int) -> None:
    text = _("Table %(number)s  %(caption)s") % {"number": number, "caption": content.caption}
    document.add_paragraph(text, "Caption").paragraph_format.keep_with_next = True
    table = document.add_table(0, len(content.headers), "Table Grid")
    table.alignment, table.autofit = WD_TABLE_ALIGNMENT.CENTER, False
    for column, width in zip(table.columns, _compute_column_widths(content), strict=True):
        column.width = width
    for index, values in enumerate([content.headers, *content.rows]):
        row = table.add_row()
        row_properties = row._tr.get_or_add_trPr()
        row_properties.append(_build_element("cantSplit"))
        if not index:
            row_properties.append(_build_element("tblHeader"))
        # A short table stays on one page, and a note stays with the last row.
        is_last = index == len(content.rows)
        is_kept = bool(content.note) if is_last else len(content.rows) <= _MAX_UNBROKEN_ROWS
        for cell, value in zip(row.cells, values, strict=True):
            cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.CENTER
            paragraph = cell.paragraphs[0]
            paragraph.text = _clean_text(value)
            paragraph.style = "Table Text" if index else "Table Heading"
            paragraph.paragraph_format.keep_with_next = is_kept or None
    spacer = document.add_paragraph(content.note, "Table Note")
    if not content.note:
        spacer.paragraph_format.line_spacing = Pt(1)


def _compute_column_widths(content: ReportTable) -> list[Emu]:
    """Divide the text width in proportion to the columns' texts, wrapping headers only to fit."""
    columns = [
        list(map(_measure_text, texts))
        for texts in zip(content.headers, *content.rows, strict=True)
    ]
    for max_header_length in range(_MAX_COLUMN_CHARACTERS, 3, -1):
        weights = [
            _CELL_MARGIN_CHARACTERS
            + min(max(min(header, max_header_length), *cells), _MAX_COLUMN_CHARACTERS)
            for header, *cells in columns
        ]
        if sum(weights) <= _LINE_CHARACTERS:
            break
    return [Emu(int(_TEXT_WIDTH * weight / sum(weights))) for weight in weights]


def _measure_text(text: str) -> int:
    return sum(1 + (unicodedata.east_asian_width(character) in "WF") for character in text)


def _add_figure(document: Document, chart: ReportChart, number: int) -> None:
    points = [(_clean_text(label), value) for label, value in chart.points]
    add_chart(
        document.add_paragraph(style="Figure"), replace(chart, points=points), number, _TEXT_WIDTH
    )
    text = _("Figure %(number)s  %(caption)s") % {"number": number, "caption": chart.caption}
    document.add_paragraph(text, "Caption")
