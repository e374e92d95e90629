"""Pure numerics, usable from a notebook: no Django, no Celery and no clock."""
