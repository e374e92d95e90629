from datetime import timedelta

from django.db import migrations
from django.db.models import F


def mark_brief(apps, schema_editor):
    rows = apps.get_model("monitoring", "Episode").objects.using(schema_editor.connection.alias)
    rows.filter(end__lte=F("start") + timedelta(days=7)).update(lengthy=False)


class Migration(migrations.Migration):
    dependencies = [("monitoring", "0015_lengthy")]

    operations = [migrations.RunPython(mark_brief, migrations.RunPython.noop)]
