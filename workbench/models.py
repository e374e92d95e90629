from workbench.notifications.models import Destination, Notification

__all__ = ["Destination", "Notification"]
