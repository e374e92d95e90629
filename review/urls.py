from django.urls import path

from review.views import admin, episode, queue, shelves, steps

urlpatterns = [
    path("", queue.show, name="queue"),
    path("queue/news/", queue.news, name="queue-news"),
    path("episodes/<int:pk>/", episode.show, name="episode"),
    path("episodes/<int:pk>/news/", episode.news, name="episode-news"),
    path("episodes/assign/", steps.assign, name="assign"),
    path("labels/undo/", steps.undo, name="undo"),
    path("assets/<str:slug>/shelve/", shelves.shelve, name="shelve"),
    path("shelves/<int:pk>/lift/", shelves.lift, name="lift-shelf"),
    path("export/", admin.download, name="export"),
    path("manage/reasons/", admin.reasons, name="reasons"),
]
