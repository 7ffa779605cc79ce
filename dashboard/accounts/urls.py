from django.urls import path

from dashboard.accounts import sign_in, views

app_name = "accounts"
urlpatterns = [
    path("login", sign_in.login, name="login"),
    path("login/link/<str:secret>", sign_in.link, name="link"),
    path("logout", sign_in.logout, name="logout"),
    path("account", views.account, name="account"),
    path("account/password", views.password, name="password"),
    path("account/session", sign_in.session, name="session"),
    path("account/switch", sign_in.switch_demo_user, name="switch"),
    path("tokens/<int:token_id>/revoke", views.revoke_token, name="revoke-token"),
    path("users", views.user_list, name="users"),
    path("users/<str:name>", views.user_detail, name="user"),
    path("users/<str:name>/tokens", views.user_tokens, name="user-tokens"),
    path("users/<str:name>/link", views.user_link, name="user-link"),
    path("groups", views.group_list, name="groups"),
    path("groups/<int:group_id>/delete", views.delete_group, name="delete-group"),
]
