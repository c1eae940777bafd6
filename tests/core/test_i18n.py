import json

from core.exceptions import Problem
from core.i18n import TranslatableText

CHINESE = {", ": "、", "Read: %(sheets)s.": "已读取：%(sheets)s。", "Check.": "请核对。"}
READ = TranslatableText("Read: %(sheets)s.", {"sheets": ("甲", "乙")})


def test_a_stored_list_is_punctuated_in_the_readers_language():
    problem = Problem(
        TranslatableText.from_json(json.loads(json.dumps(READ.to_json()))),
        TranslatableText("Check."),
    )
    assert problem.message == READ
    assert problem.explain() == "Read: 甲, 乙. Check."
    assert problem.explain(CHINESE.get) == "已读取：甲、乙。请核对。"
