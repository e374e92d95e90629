from django.apps import AppConfig


class WorkbenchConfig(AppConfig):
    name = "workbench"

    def ready(self) -> None:
        from workbench.notifications import delivery  # noqa: F401 (connects to the worker's signal)
