from django.urls import path

from workbench.notifications import views

urlpatterns = [
    path("", views.destinations, name="notifications"),
    path("<int:pk>/", views.change, name="change-destination"),
    path("<int:pk>/test/", views.test, name="test-destination"),
    path("<int:pk>/remove/", views.remove, name="remove-destination"),
]
