from django.urls import path

from dashboard.plans.pages import review, submitting

# dashboard.reviews.plan_pages adds the list and the export, and mounts them all as "plans".
urlpatterns = [
    path("plans/new", submitting.new_plan, name="new"),
    path("plans/<int:plan_id>", review.detail, name="detail"),
    path("plans/<int:plan_id>/changes", review.changes, name="changes"),
    path("plans/<int:plan_id>/change", review.change, name="change"),
    path("plans/<int:plan_id>/lines", review.lines, name="lines"),
    path("plans/<int:plan_id>/more/<slug:name>/<int:page>", review.more, name="more"),
    path("plans/<int:plan_id>/progress", submitting.progress, name="progress"),
    path("plans/<int:plan_id>/cancel", submitting.cancel, name="cancel"),
    path("plans/<int:plan_id>/again", submitting.again, name="again"),
]
