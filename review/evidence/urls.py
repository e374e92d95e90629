from django.urls import path

from review.evidence import views

urlpatterns = [
    path("fleet/", views.fleet, name="fleet"),
    path("assets/<str:slug>/", views.timeline, name="asset"),
    path("assets/<str:slug>/chart/", views.asset_chart, name="asset-chart"),
    path("episodes/<int:pk>/chart/", views.episode_chart, name="episode-chart"),
    path("episodes/<int:pk>/similar/", views.episode_similar, name="episode-similar"),
]
