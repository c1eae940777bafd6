from django.urls import path

from core.accounts import views
from core.accounts.sign_on import views as sign_on_views
from core.accounts.sign_on.settings_views import edit_sign_on_settings
from core.accounts.students import views as student_views

_CAS, _OIDC = {"protocol": "cas"}, {"protocol": "oidc"}

app_name = "accounts"
urlpatterns = [
    path("sign-in/", views.SignInView.as_view(), name="sign-in"),
    path("sign-out/", views.SignOutView.as_view(), name="sign-out"),
    path("setup/<str:token>/", views.create_first_administrator, name="setup"),
    path("password/", views.change_password, name="password"),
    path("password/reset/", views.request_reset, name="reset"),
    path("password/<int:pk>/<str:token>/", views.choose_password, name="choose-password"),
    path("login/cas/", sign_on_views.start_sign_on, _CAS, name="cas-login"),
    path("login/cas/callback/", sign_on_views.finish_sign_on, _CAS, name="cas-callback"),
    path("login/oidc/", sign_on_views.start_sign_on, _OIDC, name="oidc-login"),
    path("login/oidc/callback/", sign_on_views.finish_sign_on, _OIDC, name="oidc-callback"),
    path("sign-on/", edit_sign_on_settings, name="sign-on-settings"),
    path("my/", student_views.show_student_home, name="student-home"),
    path("my/sign-in/", student_views.sign_in_student, name="student-sign-in"),
    path("my/sign-in/<str:token>/", student_views.confirm_link, name="student-link"),
    path("my/sign-out/", student_views.sign_out_student, name="student-sign-out"),
]
