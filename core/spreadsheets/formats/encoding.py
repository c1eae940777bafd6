"""Decodes a text file, and refuses one that would be garbled."""

import re

lazy from charset_normalizer import from_bytes

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText

_SAMPLE_BYTES = 2**16
_NON_ASCII_RUN = re.compile(rb"[\x80-\xff]+")
# GB18030 text rarely forms these by chance: Chinese, accented Latin letters, and the BOM.
_UTF8_EVIDENCE = re.compile("[一-鿿À-ž\ufeff]")
_WESTERN_LETTER = re.compile(rb"(?<![\x80-\xff\d])[\x80-\xff](?![\x80-\xff\d])")
_PRIVATE_USE = re.compile("[\ue000-\uf8ff]")
_KANA_OR_BOPOMOFO = re.compile("[\u3040-\u312f]")
_REMEDY = TranslatableText(
    N_("Export it again, or open it and save it as .xlsx or as CSV in UTF-8.")
)


def decode_text(data: bytes) -> str:
    """Return `data` decoded as UTF-8, GB18030 or UTF-16. Raise InputError if it is none of them.

    Nearly any bytes are valid GB18030, so it is excluded where it would only garble the text.
    """
    first = _NON_ASCII_RUN.search(data)
    sample = data[first.start() : first.start() + _SAMPLE_BYTES] if first else b""
    is_utf8 = _is_mostly_utf8(sample)
    excludes_gb18030 = is_utf8 or _is_western(sample) or _is_big5(sample)
    encodings = ["utf_8", "utf_16", *([] if excludes_gb18030 else ["gb18030"])]
    # The threshold is disabled, because it rejects a table of symbols and numbers as noise.
    match = from_bytes(data, cp_isolation=encodings, threshold=100).best()
    if match is not None:
        return str(match)
    if is_utf8:
        text = N_("The file is damaged: line %(line)s is not valid in its encoding, UTF-8.")
        line = data.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError([Problem(TranslatableText(text, {"line": line}), _REMEDY)])
    text = N_(
        "The file is damaged or not a spreadsheet, or its encoding is not UTF-8, GBK, GB18030 "
        "or UTF-16."
    )
    raise InputError([Problem(TranslatableText(text), _REMEDY)])


def _is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode(errors="replace")
    return len(_UTF8_EVIDENCE.findall(text)) >= max(text.count("\ufffd"), 1)


def _is_western(sample: bytes) -> bool:
    """Return whether most non-ASCII bytes stand alone, as in Windows-1252. In GBK they pair up."""
    return 2 * len(_WESTERN_LETTER.findall(sample)) > len(_NON_ASCII_RUN.findall(sample))


def _is_big5(sample: bytes) -> bool:
    """Return whether `sample`, read as GB18030, has many private-use characters and kana.

    Common Big5 characters fall in those ranges. A registry uses the former only for a rare name.
    """
    text = sample.decode("gb18030", errors="ignore")
    private_count = len(_PRIVATE_USE.findall(text))
    non_ascii_count = len(text) - len(text.encode("ascii", errors="ignore"))
    unusual_count = private_count + len(_KANA_OR_BOPOMOFO.findall(text))
    return private_count > 0 and unusual_count > max(1, non_ascii_count / 10)
