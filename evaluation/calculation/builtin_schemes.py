"""The two schemes that come with the product."""

from evaluation.calculation.tree import ROOT_KEY, IndicatorNode, normalize_weights

DEFAULT_SCHEME = "classroom"

# An outline has a line for each indicator: an indent for its level, its Chinese and English names,
# and its weight against its siblings where that is not 1.

_CLASSROOM = """
教学态度 | Attitude | 3
  备课充分，教学认真 | Well prepared
  关心同学，注意沟通 | Cares and listens
  要求严格 | Sets high standards
教学内容 | Content | 3
  内容熟悉条理清楚 | Clear and orderly
  讲解、示范正确 | Explains correctly
  理论联系实际 | Links theory to practice
教学方法 | Method | 2
  说理透彻 | Reasons thoroughly
  启发思维 | Provokes thought
教学效果 | Effect | 2
  能掌握基本知识、理论 | I grasp the basics
  能分析问题，解决问题 | I can solve problems
"""

_FLIPPED = """
课前准备与学习 | Before class | 0.35
  微视频开发 | Short videos
    视频紧扣知识点 | Videos keep to the point
    视频时长适中 | Videos are the right length
    画面声音清晰 | Picture and sound are clear
    视频按时发布 | Videos come on time
  学习任务书设计 | Task sheets
    学习目标明确 | Goals are clear
    任务难度适当 | Tasks are the right difficulty
    配套资源齐全 | Resources are complete
    提供学法指导 | Advice on how to study
  课前自主学习 | Study before class
    按时观看视频 | Videos are watched on time
    完成课前自测 | Self-tests are done
    记录疑难问题 | Questions are noted
    参与线上交流 | Students talk online
课堂学习与活动组织 | In class | 0.48
  问题交流讨论 | Discussion
    问题来自课前反馈 | Questions come from feedback
    讨论组织有序 | Discussion is well run
    学生发言面广 | Many students speak
    教师点拨到位 | The teacher's prompts help
  实践活动操练 | Practice
    活动贴合目标 | Activities fit the goals
    小组分工合理 | Groups share the work
    练习时间充足 | There is time to practise
    个别指导及时 | Individuals get timely help
  课堂学习成效 | Learning in class
    重点难点得到解决 | Hard points are resolved
    随堂检测达标 | Quizzes are passed
    成果展示清楚 | Work is presented clearly
    课堂气氛活跃 | The class is lively
课后学习与反思 | After class | 0.17
  作业完成质量 | Homework
    作业按时提交 | Homework is on time
    作业独立完成 | Homework is the student's own
    解答正确规范 | Solutions are sound
    批改反馈及时 | Marking is prompt
  拓展内容学习 | Further study
    拓展资料丰富 | Further reading is rich
    主动延伸阅读 | Students read further
    能够迁移应用 | Students apply it elsewhere
    开展课外探究 | Students inquire on their own
  总结与反思 | Reflection
    学生梳理知识 | Students sum up
    学生自评互评 | Students assess each other
    教师分析学情 | The teacher studies progress
    教师改进教学 | The teacher improves the course
"""


def _parse_outline(lines: list[str], key_prefix: str = "") -> tuple[IndicatorNode, ...]:
    starts = [index for index, line in enumerate(lines) if not line.startswith(" ")]
    nodes = []
    for position, (start, end) in enumerate(zip(starts, [*starts[1:], None], strict=False), 1):
        name, english, weight, *_ = *lines[start].split(" | "), "1"
        children = _parse_outline(
            [line[2:] for line in lines[start + 1 : end]], f"{key_prefix}{position}."
        )
        nodes.append(
            IndicatorNode(f"{key_prefix}{position}", name, float(weight), children, english=english)
        )
    return normalize_weights(nodes)


def _build_scheme(name: str, english: str, outline: str) -> IndicatorNode:
    return IndicatorNode(
        ROOT_KEY, name, children=_parse_outline(outline.strip().splitlines()), english=english
    )


TOTAL_SCHEME = IndicatorNode(
    ROOT_KEY,
    "仅总分",
    children=(IndicatorNode("total", "总分", full_marks=100, english="Total"),),
    english="Total only",
)
"""The scheme of a source that gives one score and rates no indicators."""

SCHEMES = {
    "classroom": _build_scheme("课堂教学评价", "Classroom teaching", _CLASSROOM),
    "flipped": _build_scheme(
        "翻转课堂评价（二、三级指标为示例）",
        "Flipped classroom (lower levels are examples)",
        _FLIPPED,
    ),
}
