"""Recognizes the headers of columns that hold numbers but neither marks nor answers."""

import re

from core.spreadsheets.normalization import (
    BRACKETS,
    normalize_name,
    strip_annotations,
    strip_numbering,
)

_METADATA = re.compile(
    r"序号?|编号|行号|号|no|nr|num|number|index|row|serial(?:no|number)?|unnamed\d*|.*[^a-z]id|id"
    r"|(?:u|user|login|sislogin|integration|record|student|course|class)id|username|rootaccount"
    r".*|.*(?:\D号|代码|用户名)|.*(?:排名|名次|排序|位次|百分位).*"
    r"|.*(?:rank|ranking|percentile)|权重|学分|学时|credits?|学年|学期|term|semester|year"
    r"|.*(?:时间|日期|用时|timestamp|submitted|submissiontime)|date|time|duration"
    r"|last(?:download|access).*|availability|来源.*|.*[^a-z]ip(?:地址)?|ip(?:地址|address)?"
    r"|(?:选课|应评|班级|上课|学生)?人数|参评率|(?:course|module|subject)(?:no|number|code)"
)
_PERSONAL = re.compile(
    r".*(?:性别|年龄|民族|籍贯|政治面貌|出生|生日|生源|户口|户籍|电话|手机|身份证|宿舍|寝室|贫困|家庭"
    r"|残疾|宗教|国籍|邮编|联系方式|是否).*|.*(?:年级|班级|行政班|学院|院系|校区|组别|类别"
    r"|类型|性质|年份|教师|老师)|专业|专业名称|班|小组|分组|组|学制|qq号?|微信号?|身高|体重"
    r"|sex|gender|age|ageband|race|ethnicity|nationality|religion|disability|region|imdband|dob"
    r"|.*(?:birth|phone|mobile|postcode|zipcode|income).*|address|major|department|institution"
    r"|college|school|section|group|cohort|yearofstudy"
)
_TOTAL = re.compile(
    r".*(?:总评|总分|总得分|总成绩|综合成绩|综合得分|综合分|综合评分|合计|小计|总计|加权|折合|折算|绩点"
    r"|最终|补考|重修|课程成绩|学期成绩|学科成绩|有效成绩).*|平均(?:分|值|成绩|得分)?|均分|综合|得分"
    r"|(?:成绩)?汇总表?|summary|(?:原始|百分制)?成绩"
    r"|分数|.*等级|等第|.*total.*|.*(?:current|final|override|unposted)(?:score|grade|points|mark)"
    r"|overall.*|(?:course|letter)?(?:grade|score|mark|result)|sum|average|mean|gpa|resit.*"
)


def _normalize_header(header: str) -> str:
    return normalize_name(BRACKETS.sub("", strip_annotations(strip_numbering(header))))


def is_metadata_header(header: str) -> bool:
    """Return whether `header` names a row number, rank, id, time or personal attribute."""
    name = _normalize_header(header)
    return bool(_METADATA.fullmatch(name) or _PERSONAL.fullmatch(name))


def is_total_header(header: str) -> bool:
    return bool(_TOTAL.fullmatch(_normalize_header(header)))
