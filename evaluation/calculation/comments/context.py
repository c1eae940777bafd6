"""Patterns that decide from its context whether a word accuses or insults a person.

They match the output of `normalize_comment`, in which a comma ends a clause.
"""

import re

_CONTEXT_LENGTH = 45

_PERSON = (
    r"(?:老师|教师|教授|讲师|导师|助教|这个?人|此人|这货|这家伙|这[男女]的|老头|本人|为人|人品|你|"
    r"(?<!其)他|她)"
)
_PERSON_EN = (
    r"(?:he|she|you|u|teacher|professor|prof|lecturer|instructor|tutor|ta|guy|man|woman|lady|dude|"
    r"person|human|(?:dr|mr|ms|mrs|prof|professor)[ ,][a-z]+)"
)


def _compile_alternatives(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns))


# A word of the list "insult" is abuse only if one of these two puts it beside a person.
_INSULT_PREFIX = _compile_alternatives(
    rf"{_PERSON}"
    r"(?:,?(?:疯|一|活|还|都|整个|当|真的?|就|简直|完全|纯粹|纯属|纯纯?|根本|绝对|实在|确实|也|可|"
    r"怕不?|是不是|是|像|"
    r"跟|和|"
    r"一?[个只条头坨群]|这[个种]|太|很|好|超级?|特别|非常|极其|巨|贼|又[老矮胖凶坏笨]?|老|大|死|"
    r"真tm|滴|有够|未免|属实|着实|妥妥的?|活脱脱|彻头彻尾的|名副其实的|说白了|其实|原来|果然|"
    r"十足的?|不折不扣的|长得|人|有点|这么|那么|怎么|笨得|胖得|给我)){0,6}$",
    r"(?:长得|长相|嘴脸|那张脸|笨得|蠢得|胖得|肥得)[^,]{0,4}$",
    r"(?:^|,)(?:真是|就是|简直是?|纯纯?)?(?:一?个|死|老|臭|大)$",
    rf"\b{_PERSON_EN}(?:s|re| is| was| are| r| looks?| acts?| smells?)?"
    r"(?: (?:a|an|such|so|the|just|really|truly|like|as|total|totally|complete|completely|absolute|"
    r"absolutely|utter|real|big|biggest|most|old|fat|lazy|useless|arrogant|bald|little|pure|damn|"
    r"freaking|horrible|nasty|bitter|miserable|awful|mean|crazy|sad|sick|bloody|giant|huge|massive|"
    r"a bit of|kind of|[a-z]+ly|quite|rather|simply|one|too|and|nothing but)){0,5} $",
)
_INSULT_SUFFIX = _compile_alternatives(
    r"(?:的|一样的|般的)?(?:老师|教师|教授|讲师|导师|助教|东西|玩意|老?[男女]人|老头|家伙)",
    r"一[个枚只条头](?:,|$)|(?:也|都|怎么|凭什么)(?:能|配|来|敢)[^,]{0,2}(?:老师|教书|教授|讲台)",
    r" (?:(?:old|little|fat|ugly|excuse for an?|of an?) )*(?:teacher|professor|prof|lecturer|"
    r"instructor|tutor|man|woman|guy|lady|person|human|cow|pig|face)\b",
)
_POSSESSIVE_OR_OBJECT = re.compile(
    r"(?:的|地)?(?:课|作业|题|考试|教材|ppt|问题|学|科|类|场|实验|模型|方面)"
)
# These also describe things and events, so they need a person right beside them.
_GENERAL_INSULT = re.compile(
    r".|垃圾|辣鸡|拉基|腊鸡|乐色|恶心|奇葩|变态|出生|初生|孤儿|伞兵|乌龟|寄生虫|精神病|文盲|小人|"
    r"缺德|秃头|该死|狗屎|沙雕|"
    r"(?:stupid|dumb|idiotic|insane|ugly|fat|hideous|disgusting|pathetic|worthless|trash|garbage|"
    r"evil|"
    r"fraud|tool|monster|shit|pig|cow|dog|rat|snake|worm|ape|monkey|parasite|smelly|obese|fool|"
    r"dick)[a-z]{0,3}"
)
_THING = re.compile(
    r"课|作业|题|考|教材|书|ppt|系统|设备|安排|制度|规定|实验|内容|角色|形象|电影|小说|患者|儿童|"
    r"我|自己|学生|同学|讲得|讲的|教得|板书|分|字|布置|"
    r"\b(?:course|class|lecture|exam|test|quiz|homework|assignment|slide|book|textbook|policy|rule|"
    r"question|project|character|novel|film|i|im|me|we|us|student)s?\b"
)
_EXCLAMATION = re.compile(r"\b(?:what|such) an? (?:[a-z]+ )?$")
_SELF_OR_DENIAL = re.compile(
    r"(?:(?:我|自己)(?:真|就|也|怕|简直|真的|是不)?[是像]个?|(?<!是)不是个?|\b(?:im|i am|"
    r"i feel like|i felt like|i was|not) an? )$"
)
_DISMISSAL = re.compile("[吧啊回开远出下]|,|$")
_CLAUSE_END = re.compile(r"[吧啊呀吗]?(?:,|$)")

_NEGATION = _compile_alternatives(
    r"(?<!不得)(?<!能不能)(?<!是)(?<!有)(?:不|没有?|未|无|绝非|并非|拒绝?|杜绝|毫无)"
    r"(?:会|是|存在|曾|搞|讲|说|有|任何|什么|一点|见过|听说过?|发现|出现|随意|随便|老师|[他她]|"
    r"对[^,]{1,4}|"
    r"(?:收礼|体罚|辱骂|歧视|打骂)(?:或者?|和)?){0,4}$",
    r"(?:也|更|都|从来?|并|绝|老师)(?:不|没有?)(?:会|是|有)?$",
    r"\b(?:never|not|no|without|doesnt|didnt|isnt|wasnt|wont|wouldnt|refuse[sd]? to|free (?:of|"
    r"from)|"
    r"nobody (?:is|was|feels|felt))(?: (?:ever|once|a|an|any|at all|be|been|feel|felt|makes?|made|"
    r"takes?|took|accepts?|accepted|asks? for|tolerates?|us|me|you|anyone|signs? of|"
    r"[a-z]+ or)){0,5} $",
)
_DISTANT_NEGATION = _compile_alternatives(
    r"(?:从来?[不没未]|绝不|决不|不会|不曾|不像|没有?(?:见|听|发生|出现)|不存在|拒收|拒绝了?|"
    r"不是那种|"
    r"也不|更不)(?:(?![就却但还只才])[^,]){0,9}$",
    r"\b(?:never|unlike|(?:would|does|did)(?: not|nt))(?: (?!but\b|and\b|stop)[a-z]+){0,4} $",
)
_NEGATED_PLEA = re.compile("能不能|可不可以|不要再|不止|不仅|不但|不得不|是不是|会不会")
_SPOKEN_MISCONDUCT = re.compile(
    "段子|笑话|下流|黄色|低俗|荤|色情"
)  # after 讲 these are told, not taught
_SUBJECT_PREFIX = _compile_alternatives(
    r"(?:讲(?!课|台|师|话|座时|黄|荤)|学(?:习|到|会|了)|了解|理解|认识|明白|懂得|分析|介绍|讨论|"
    r"探讨|解释|"
    r"研究(?!生)|关于|有关|涉及|区分|识别|应对|防范|预防|防止|避免|反对|禁止|严禁|抵制|远离|警惕|"
    r"提醒我们|告诫|"
    r"教我们|教育我们|强调|什么是|如何|案例|模拟)(?:(?!时|却|还|竟|居然|老师|[他她])[^,]){0,12}$",
    r"[反防]$|走出了?被?$|(?:同学|学生|组员|队友)们?(?:之间|互相)$|\bsome students $",
    r"\b(?:(?:lectures?|units?|modules?|chapters?|sections?|class|course|seminar|readings?|"
    r"discussions?|"
    r"cases?|stud(?:y|ies)|session|material|laws?|policy|part|week|examples?|talk) (?:on|about|of)|"
    r"reading|read about|learn(?:ed|t|ing)?|cover(?:s|ed|ing)?|discuss(?:es|ed|ing)?|"
    r"explain(?:s|ed)?|explanation of|"
    r"stud(?:y|ied|ying)|analy[sz](?:ed|is of)|taught|teaches|prevent(?:ing)?|anti|topics? (?:like|"
    r"such as)|"
    r"how to|history of)(?: (?!he\b|she\b|while\b|but\b)[a-z]+){0,4} $",
)
_SUBJECT_SUFFIX = _compile_alternatives(
    r"(?:[和与及,]?(?:贪污|受贿|行贿|贿赂|公款|犯)){0,2}(?:罪|案|的?(?:认定|构成|定义|概念|区别|"
    r"危害|成因|防治|治理|预防|理论|法律|"
    r"会?(?:怎么|如何)(?:判|处理|认定|量刑)|内容|知识|例子|案例|专题|话题|章节)|[这那]一?(?:章|"
    r"节|部分|讲|课|块)|部分|相关|现象的|问题的|"
    r"一章)",
    r" (?:(?:and|or) [a-z]+ )?(?:laws?|cases?|act|polic(?:y|ies)|prevention|training|unit|module|"
    r"chapter|lecture|"
    r"section|theory|scandals?|topics?)\b",
)


def is_aimed_at_person(text: str, start: int, end: int) -> bool:
    """Return whether the insult `text[start:end]` describes a person, and not a course."""
    prefix = _get_prefix(text, start)
    if _POSSESSIVE_OR_OBJECT.match(text, end) or is_negated(text, start):
        return False
    if _EXCLAMATION.search(prefix) and _CLAUSE_END.match(text, end):
        return True
    if _INSULT_PREFIX.search(prefix) or _INSULT_SUFFIX.match(text, end):
        return True
    if _GENERAL_INSULT.fullmatch(text, start, end):
        return text.startswith("滚", start) and _DISMISSAL.match(text, end) is not None
    clause = prefix.rpartition(",")[2] + text[end : end + _CONTEXT_LENGTH].partition(",")[0]
    return not _THING.search(clause) and is_asserted(text, start, end)


def is_about_others(text: str, start: int, end: int) -> bool:
    """Return False if the writer applies the abuse `text[start:end]` to themselves or denies it."""
    return not _SELF_OR_DENIAL.search(_get_prefix(text, start))


def is_asserted(text: str, start: int, end: int) -> bool:
    """Return whether the misconduct `text[start:end]` is neither denied nor a course's subject."""
    return not (is_negated(text, start) or is_subject_matter(text, start, end))


def is_negated(text: str, start: int) -> bool:
    """Return whether a negation governs the term at index `start`."""
    prefix = _NEGATED_PLEA.sub("", _get_prefix(text, start))
    return _NEGATION.search(prefix) is not None or is_denied(text, start)


def is_denied(text: str, start: int) -> bool:
    """Return whether an emphatic negation, such as 从不, precedes index `start` in its clause."""
    return _DISTANT_NEGATION.search(_NEGATED_PLEA.sub("", _get_prefix(text, start))) is not None


def is_subject_matter(text: str, start: int, end: int) -> bool:
    """Return whether the comment names `text[start:end]` as something that is taught."""
    if _SPOKEN_MISCONDUCT.search(text, start, end):
        return False
    return bool(
        _SUBJECT_PREFIX.search(_get_prefix(text, start)) or _SUBJECT_SUFFIX.match(text, end)
    )


def names_thing(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` names coursework or the students, and so not a teacher."""
    return _THING.search(text, start, end) is not None


def is_accidental(text: str, start: int, end: int) -> bool:
    """Return whether `text[start:end]` only joins the end of a clause to the start of the next."""
    if text.count(",", start, end) != 1:
        return False
    continues_before = start > 0 and text[start - 1] != ","
    return continues_before and len(text[end : end + 2].partition(",")[0]) == 2


def _get_prefix(text: str, start: int) -> str:
    return text[max(0, start - _CONTEXT_LENGTH) : start]
