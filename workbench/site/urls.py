from django.urls import path

from workbench.site import assets, audit, data, groups, jobs, onboarding, signals, together, training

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
    path("assets/<str:slug>/", assets.overview, name="manage-asset"),
    path("assets/<str:slug>/service/", assets.service, name="asset-service"),
    path("assets/<str:slug>/work/", jobs.work, name="asset-work"),
    path("assets/<str:slug>/data/", data.files_and_feed, name="asset-data"),
    path("assets/<str:slug>/data/<int:pk>/", data.report, name="import-report"),
    path("assets/<str:slug>/signals/", signals.settings, name="asset-signals"),
    path("assets/<str:slug>/training/", training.choose, name="asset-training"),
    path("assets/<str:slug>/training/series/", training.series, name="asset-training-series"),
]
