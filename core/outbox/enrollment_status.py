"""Classification of the free-text enrolment status (学籍状态) in a student roster."""

import re

_DEPARTURE = (
    r"免修|休学|退课|退学|辍学|停学|劝退|开除|除名|毕业|结业|肄业|转学|转出|离校|死亡|去世|身故|入伍|参军"
    r"|(?:保留|取消|注销|终止|放弃)(?:学籍|入学资格)|学籍(?:保留|取消|注销)|[不非]在籍|无学籍"
    r"|\b(?:exempt(?:ed)?|withdr[ae]wn?|suspended|on leave|leave of absence|graduated|expelled"
    r"|dismissed|deceased|dropped out|transferred out|inactive)\b"
)
_RETURN = r"复学|恢复学籍|转入|\b(?:returned|reinstated|readmitted|resumed|re-?enrolled)\b"
# These affixes mark an event as negated, planned or threatened: 未毕业, 申请休学, 退学警告.
_UNREALIZED_PREFIX = (
    r"[非不未无待拟预](?:能|予|计|办理|按期|按时)?|申请|即将|应届|延期|延迟|延缓|推迟|暂缓|撤销"
    r"|\b(?:not yet|not|non|never)[ -]"
)
_UNREALIZED_SUFFIX = r"警告|警示|预警|试读|申请|班|年级|设计|实习|论文"
_EVENT = re.compile(
    rf"(?P<prefix>{_UNREALIZED_PREFIX})?"
    rf"(?:(?P<departure>{_DEPARTURE})|(?:{_RETURN})(?: from (?:a )?leave of absence)?)"
    rf"(?P<suffix>{_UNREALIZED_SUFFIX})?",
    re.IGNORECASE,
)


def is_inactive_status(status: str) -> bool:
    """Return True if the last event that `status` reports as having happened is a departure.

    休学期满已复学 is therefore active, whereas 休学期满未复学 and 复学后退学 are not.
    """
    # Spreadsheets pad short Chinese words with spaces, as in "休 学".
    text = re.sub(r"\s+(?=[^\x00-\x7f])", "", status)
    events = [match for match in _EVENT.finditer(text) if not (match["prefix"] or match["suffix"])]
    return bool(events and events[-1]["departure"])
