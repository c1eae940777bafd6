import pytest

from core.outbox.enrollment_status import is_inactive_status

INACTIVE = (
    "休学,休 学,因病休学,退学,自动退学,退课,免修,毕业,已毕业,结业,肄业,开除学籍,保留学籍,"
    "保留入学资格,取消学籍,注销学籍,应征入伍,转学,不在籍,死亡,休学期满未复学,休学（待复学）,休学，申请复学,"
    "复学后退学,On leave,Leave of absence,Withdrawn,suspended,Graduated,Expelled,"
    "Inactive,Returned; withdrew"
)
ACTIVE = (
    ",在读,在籍,在校,正常,注册学籍,复学,休学期满已复学,休学后复学,退伍复学,恢复学籍,非休学,未休学,不免修,"
    "未毕业,应届毕业生,毕业班,预计毕业,延期毕业,未按期毕业,退学警告,退学试读,申请休学,留校察看,留级,转专业,"
    "转学转入,Active,Enrolled,Undergraduate,Graduate,Not graduated,Non-exempt,"
    "Returned from leave of absence,Suspended; reinstated"
)


@pytest.mark.parametrize(("statuses", "expected"), [(INACTIVE, True), (ACTIVE, False)])
def test_the_last_event_that_happened_decides(statuses, expected):
    misclassified = [
        status for status in statuses.split(",") if is_inactive_status(status) != expected
    ]
    assert misclassified == []
