from django.urls import path

from dashboard.applies import views

app_name = "applies"
urlpatterns = [
    path("plans/<int:plan_id>/apply", views.start, name="start"),
    path("plans/<int:plan_id>/applies/<int:apply_id>", views.detail, name="detail"),
    path("plans/<int:plan_id>/record", views.change_record, name="record"),
]
