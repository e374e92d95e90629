"""The wiring: settings, URLs, Celery, sign-in and the commands."""
