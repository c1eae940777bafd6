"""The demo teacher's improvement plan, in progress. Publication has proposed the others."""

from django.utils import timezone

from core.campus.models import Role, User
from grading.models import ImprovementPlan
from grading.services import improvement_plans


def advance_sample_plan() -> None:
    office = User.objects.get(username=Role.OFFICE)
    if plan := ImprovementPlan.objects.filter(teacher__username=Role.TEACHER).first():
        improvement_plans.confirm_plan(plan, office)
        notes = "学生反映进度偏快、作业反馈不及时。已商定由教研室安排一位老教师跟班指导。"
        improvement_plans.record_talk(plan, timezone.localdate(), notes, office)
        measures = "每章增加一次习题课；作业一周内批改发还；每月旁听一次示范课。"
        improvement_plans.submit_measures(plan, measures, plan.teacher)
