from django.urls import path

from dashboard.targets import views

app_name = "targets"
urlpatterns = [
    path("targets", views.target_list, name="list"),
    path("targets/new", views.new_target, name="new"),
    path("targets/<str:name>/edit", views.edit_target, name="edit"),
    path("targets/<str:name>/test", views.check_connection, name="test"),
    path("targets/<str:name>/delete", views.delete_target, name="delete"),
]
