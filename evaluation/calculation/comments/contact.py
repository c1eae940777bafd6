"""Detecting phone numbers, account names, addresses and links."""

import re

_NUMERALS = "零〇洞幺一壹二贰两三叁四肆五伍六陆七柒八捌九玖"
_DIGITS = str.maketrans(_NUMERALS, "00011122233445566778899")
_DIGIT_NAMES = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_DIGIT_NAME = re.compile(rf"\b(?:{'|'.join(_DIGIT_NAMES)})\b")
_DIGIT_RUN = re.compile(r"\+?\d(?:[\W_o]{0,3}\d){4,}")
_NON_DIGIT = re.compile(r"\D")
_PHONE_NUMBER = re.compile(r"(?:0{0,2}86)?1[3-9]\d{9}|0[1-9]\d{8,10}|[48]00\d{7}")
_GROUPED_PHONE_NUMBER = re.compile(
    r"\+\d.{7,}|\d{3}\W{1,2}\d{3}\W\d{4}|(?!19|20)\d{4}[ -]\d{4}|\d{3}-\d{4}"
)
_NOT_AN_IDENTIFIER = re.compile(
    r"(?:19|20)\d\d[01]\d[0-3]\d|(?:20\d\d){2}\d?|.*(\d)\1{5}.*|0?12345678?9?1?0?|(?:520|1314)+"
)
_MIN_IDENTIFIER_LENGTH = 8

_SERVICE = (
    r"微信|薇信?|威信号|徽信|维信|微x|v信|围信|绿泡泡|扣扣|抠抠|企鹅|球球号|q号|q群|群号|加群|微博|"
    r"抖音|"
    r"小红书|钉钉|公众号|电话|手机|号码|座机|致电|拨打|联系|邮箱|学号|加我|加微|加薇|加v|v我|"
    r"加q|\+v|"
    r"\+q|"
    r"(?<![a-z])(?:q ?q|[vw][ .]?x|weixin|wechat|whatsapp|telegram|instagram|insta|ins|ig|"
    r"snapchat|snap|"
    r"discord|skype|twitter|tiktok|facebook|line id|tel|phone|mobile|cell|call|text|student id|"
    r"am student|student number)"
    r"(?![a-z])"
)
_NUMBER_CUE = re.compile(rf"(?:{_SERVICE}|(?<![a-z])[vq])[^\d。!?]{{0,10}}$")
_ACCOUNT_NAME = r"[a-z][a-z\d_.-]{3,}"
_ACCOUNT = re.compile(
    # Without a colon or a word such as 号, only a digit or an underscore marks an account name.
    rf"(?:{_SERVICE})(?:\s*(?:号码?|账号|id|搜索?|handle|username)\s*(?:是|为|叫|is|id)?[\s:]*"
    rf"{_ACCOUNT_NAME}|\s*[:是]\s*{_ACCOUNT_NAME}(?! [a-z])|"
    r"(?:[\W我是为叫]|is|me|at|id){0,6}(?:[a-z]+[\d_][a-z\d_]+|(?<=is )[a-z]+\.[a-z]+))|"
    r"(?<![a-z])[vq]\s*:\s*[a-z][a-z\d_]{4,}|"
    r"(?:微信|薇信|vx|wx|加v|\+v|加我)\s*(?!ppt|pdf|word|mooc|excel)[a-z]{5,}(?! [a-z])"
)
_DOMAIN_ENDING = r"(?:com|cn|net|org|edu|io|me|cc|top|xyz|info|ly|gg|tv|co|uk)(?![a-z])"
_ADDRESS = re.compile(
    r"(?:微博|抖音|小红书|b站|快手|知乎|小号)[^,。]{0,3}(?:@|叫|id|昵称|搜)[^,。]{3}|"
    r"[a-z]#\d{4}|https?\W{0,3}/|www\s*[.点。]|wxid_|"
    rf"@\s*[a-z\d-]+\s*[.点。]\s*[a-z]{{2}}|@(?<![a-z\d]@)[a-z][a-z\d_.]{{3,}}|"
    r"@\s*(?:qq|163|126|gmail)|"
    rf"\.(?<=[a-z\d]\.)(?:(?:com|cn|org|edu|xyz)(?![a-z])|{_DOMAIN_ENDING}(?! [a-z]))|"
    rf"点\s*(?:com|cn|net|edu)(?![a-z])|dot[\s\])]*{_DOMAIN_ENDING}|"
    r"c ?o ?m(?<=[. ]c o m)(?![a-z])|艾特\s*(?:qq|163|126|gmail)|"
    r"住在?[^,。]{0,15}\d+\s*(?:号楼?|栋|幢|单元|室|舍)|宿舍[^,。]{0,6}\d{3}|"
    r"(?:小区|花园|公寓|新村|家属院|苑|家就?在)[^,。]{0,8}\d+\s*(?:号楼|栋|幢|单元)|"
    r"lives? (?:at|in room) \d+"
)
# Software, public learning sites and catalogue numbers identify no person.
_PUBLIC_REFERENCE = re.compile(
    r"(?:asp|vb|ado)\.net|(?:socket|draw)\.io|"
    r"(?<![a-z\d@.])(?:https?://)?(?:[a-z]+\.)?(?:icourse163|xuetangx|chaoxing|zhihuishu|cnki|"
    r"coursera|edx|khanacademy|wikipedia|leetcode|luogu|runoob|w3schools|python|arxiv|overleaf|"
    r"desmos|geogebra|stackoverflow|wolframalpha|cppreference|kaggle|mit|bilibili|github|youtube)"
    r"\.(?:com|org|net|cn|edu)(?:\.cn)?(?![a-z./]*/\w)|"
    r"(?:isbn|issn|doi|gb/?t?|(?<!小红)书号|"
    r"课程?(?:代码|编号|号)|课序号|标准号?|course (?:code|number))"
    r"[\s:是为]*\d[\d./-]*|(?<!\d)97[89](?:-?\d){10}(?!\d)"
)
_HAS_CANDIDATE = re.compile(rf"[a-z\d住舍楼@]|微博|抖音|小红书|[{_NUMERALS}]\W*[{_NUMERALS}]")


def has_contact_details(folded_text: str) -> bool:
    """Return whether the output of `fold_characters` has a number, account, address or link."""
    if not _HAS_CANDIDATE.search(folded_text):
        return False
    text = _PUBLIC_REFERENCE.sub("~", folded_text.translate(_DIGITS))
    if _ADDRESS.search(text) or _ACCOUNT.search(folded_text):
        return True
    text = _DIGIT_NAME.sub(lambda match: str(_DIGIT_NAMES.index(match[0])), text)
    return any(map(_is_contact_number, _DIGIT_RUN.finditer(text)))


def _is_contact_number(match: re.Match[str]) -> bool:
    digits = _NON_DIGIT.sub("", match[0].replace("o", "0"))
    if _PHONE_NUMBER.fullmatch(digits) or _GROUPED_PHONE_NUMBER.fullmatch(match[0]):
        return True
    if _NUMBER_CUE.search(match.string, max(0, match.start() - 25), match.start()):
        return len(set(digits)) > 1
    return any(
        len(number) >= _MIN_IDENTIFIER_LENGTH and not _NOT_AN_IDENTIFIER.fullmatch(number)
        for number in re.findall(r"(?<![\d.])\d+", match[0])
    )
