"""Msgids that no code writes any more, but that rows stored by a released version may hold.

Listing them here keeps their translations in the catalog.
"""

from core.i18n import N_

N_("Alerts are mailed to students by themselves. Minutes to cancel them: %(count)s")
N_("Changed the alert rules of %(course)s.")
N_("Changed the rule of %(round)s.")
N_("Changed the school's alert rules.")
N_("Exempted %(teacher)s from %(round)s.")
N_("Mailed invitations: %(count)s.")
N_("Overrode the grade of %(teacher)s in %(round)s.")
N_("Sent corrections to students of %(class)s: %(count)s.")
N_("Sent message %(number)s again.")
N_("Use one or more of 教务处, 教学秘书, 院长, 专家, 督导, 同行, 教师 and 辅导员.")
N_("Withdrew a decision about %(teacher)s in %(round)s.")
N_("%(repeats)s of the %(forms)s forms repeat a student ID within one class.")
N_("Add a column of student IDs or form numbers.")
N_("By their forms")
N_("Class means, and forms of different schemes, cannot be added to one another.")
N_("Classes below the least turnout")
N_("Classes left out because just these forms are stored already: %(count)s.")
N_("Classes whose stored forms these are added to: %(count)s.")
N_("Classes whose stored forms these replace: %(count)s.")
N_(
    "Each class has one row, which was read as one form. If the rows are class means, add a "
    "column of the number of respondents (参评人数)."
)
N_("Fewest forms in a class")
N_("Form number")
N_("Forms dropped at each end (%%)")
N_("Forms with no answer")
N_("Forms: %(forms)s, in classes: %(classes)s, of teachers: %(teachers)s.")
N_("Least turnout (%%)")
N_("Nothing says which of this class's answers belong to one form.")
N_("Repeated forms: a student rated a class again, and the latest was kept")
N_("The file contains the forms that are stored, so adding would count them twice.")
N_(
    "This method gives one of five grades straight from students' forms, so it goes with no "
    "other source, cap or quota."
)
N_("This row looks like an average, not like one person's form.")
N_(
    "This teacher has ratings from a file with other columns for course and class, so forms "
    "could be counted twice. Give this file the same columns, or undo that upload first."
)
N_("Academic title")
N_("Administrative class")
N_("Least score of each grade")
N_("Least weight present (%%)")
