from django.apps import AppConfig


class MonitoringConfig(AppConfig):
    name = "monitoring"

    def ready(self) -> None:
        # Each connects to a hook.
        from monitoring import limits  # noqa: F401
        from monitoring.health import signal_checks  # noqa: F401
