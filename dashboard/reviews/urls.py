from django.urls import path

from dashboard.reviews import views

app_name = "reviews"
urlpatterns = [
    path("reviews", views.inbox, name="inbox"),
    path("targets/<str:name>/rules/try", views.try_rules, name="try_rules"),
    path("plans/<int:plan_id>/reviews", views.decide, name="decide"),
    path("plans/<int:plan_id>/comments", views.thread, name="thread"),
    path("plans/<int:plan_id>/ticket", views.set_ticket, name="ticket"),
    path("plans/<int:plan_id>/revision", views.revision, name="revision"),
]
