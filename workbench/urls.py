from django.urls import include, path

from workbench.notifications import views as notifications
from workbench.site import assets, audit, data, groups, jobs, onboarding, signals, together, training
from workbench.tuning import candidates, capacity, evaluation, maintenance, reviews, studio, versions

asset_patterns = [
    path("", assets.overview, name="manage-asset"),
    path("service/", assets.service, name="asset-service"),
    path("work/", jobs.work, name="asset-work"),
    path("data/", data.files_and_feed, name="asset-data"),
    path("data/<int:pk>/", data.report, name="import-report"),
    path("signals/", signals.settings, name="asset-signals"),
    path("training/", training.choose, name="asset-training"),
    path("training/series/", training.series, name="asset-training-series"),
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
    path("", assets.listing, name="manage"),
    path("new/", assets.create, name="new-asset"),
    path("together/", together.change, name="together"),
    path("upload/", onboarding.upload, name="upload"),
    path("upload/<str:ticket>/", onboarding.preview, name="upload-preview"),
    path("groups/", groups.listing, name="groups"),
    path("groups/<int:pk>/delete/", groups.delete, name="delete-group"),
    path("jobs/", jobs.listing, name="jobs"),
    path("jobs/<int:pk>/", jobs.resolve, name="resolve-job"),
    path("audit/", audit.log, name="audit"),
    path("groups/<int:pk>/capacity/", capacity.group_capacity, name="group-capacity"),
    path("reviews/", reviews.reviews, name="reviews"),
    path("notifications/", notifications.destinations, name="notifications"),
    path("notifications/<int:pk>/", notifications.change, name="change-destination"),
    path("notifications/<int:pk>/test/", notifications.test, name="test-destination"),
    path("notifications/<int:pk>/remove/", notifications.remove, name="remove-destination"),
    path("assets/<str:slug>/", include(asset_patterns)),
]
