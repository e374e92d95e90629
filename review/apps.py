from django.apps import AppConfig


class ReviewConfig(AppConfig):
    name = "review"

    def ready(self) -> None:
        from review import triage  # noqa: F401 (connects to the worker's signal)
