from django.urls import path

from core.outbox.views import channels, mail_settings, notifications, suppressions

app_name = "outbox"
urlpatterns = [
    path("", notifications.list_notifications, name="messages"),
    path("<int:pk>/", notifications.show_notification, name="message"),
    path("settings/", mail_settings.edit_mail_settings, name="settings"),
    path("channels/", channels.edit_routes, name="channels"),
    path("channels/<slug:channel>/", channels.edit_messenger, name="messenger"),
    path("channels/<slug:channel>/ids/", channels.edit_user_ids, name="messenger-ids"),
    path("stopped/", suppressions.list_suppressions, name="stopped"),
    path("exclusions/<int:pk>/end/", suppressions.remove_exclusion, name="end-exclusion"),
    path("opt-outs/<int:pk>/end/", suppressions.remove_opt_out, name="end-opt-out"),
    path("stop/<slug:token>/", suppressions.manage_own_opt_out, name="opt-out"),
]
