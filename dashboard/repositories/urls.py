from django.urls import include, path

from dashboard.repositories import hooks, views

_for_admins = [
    path("repositories", views.repository_list, name="list"),
    path("repositories/<str:name>", views.detail, name="detail"),
    path("repositories/<str:name>/roots", views.map_roots, name="roots"),
    path("repositories/<str:name>/sync", views.sync, name="sync"),
    path("repositories/<str:name>/secret", views.new_secret, name="secret"),
    path("repositories/<str:name>/delete", views.disconnect, name="delete"),
    path("repositories/<str:name>/webhook", hooks.receive, name="webhook"),
]
_for_planners = [
    path("plans/new/branch", views.plan_branch, name="branch"),
    path("plans/new/branch/<int:job_id>", views.fetching, name="fetching"),
    path("plans/<int:plan_id>/replan", views.plan_pull_again, name="again"),
]
urlpatterns = [
    path("", include((_for_admins, "repositories"))),
    path("", include((_for_planners, "from-git"))),
]
