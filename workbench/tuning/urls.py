from django.urls import include, path

from workbench.tuning import candidates, capacity, evaluation, maintenance, reviews, studio, versions

asset_patterns = [
    path("threshold/", studio.threshold, name="threshold"),
    path("evaluation/", evaluation.evaluation, name="evaluation"),
    path("events/remove/", evaluation.remove_events, name="remove-events"),
    path("events/<int:pk>/remove/", evaluation.remove_events, name="remove-event"),
    path("models/", candidates.models, name="models"),
    path("models/<int:pk>/promote/", candidates.decide, {"promote": True}, name="promote"),
    path("models/<int:pk>/discard/", candidates.decide, {"promote": False}, name="discard"),
    path("maintenance/", maintenance.maintenance, name="maintenance"),
    path("maintenance/<int:pk>/end/", maintenance.end_now, name="end-maintenance"),
    path("maintenance/<int:pk>/remove/", maintenance.remove, name="remove-maintenance"),
    path("versions/", versions.versions, name="versions"),
    path("versions/<int:number>/", versions.version, name="version"),
]
urlpatterns = [
    path("assets/<str:slug>/", include(asset_patterns)),
    path("groups/<int:pk>/capacity/", capacity.group_capacity, name="group-capacity"),
    path("reviews/", reviews.reviews, name="reviews"),
]
