import django.db.models.deletion
import django.utils.timezone
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('monitoring', '0001_initial'),
        ('sentinel', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='ReasonList',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('names', models.JSONField()),
            ],
        ),
        migrations.CreateModel(
            name='Visit',
            fields=[
                ('user', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to=settings.AUTH_USER_MODEL)),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('previous_at', models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name='Shelf',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('signal', models.CharField(blank=True, max_length=300)),
                ('reason', models.CharField(max_length=200)),
                ('until', models.DateTimeField(db_index=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('asset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='shelves', to='monitoring.asset')),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['until'],
            },
        ),
        migrations.CreateModel(
            name='Label',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.DateTimeField()),
                ('end', models.DateTimeField()),
                ('verdict', models.CharField(choices=[('confirmed', 'Confirmed'), ('unclear', 'Unclear'), ('benign', 'Benign')], max_length=10)),
                ('reason', models.CharField(blank=True, max_length=60)),
                ('note', models.TextField(blank=True)),
                ('work_order', models.CharField(blank=True, max_length=100)),
                ('come_back_at', models.DateTimeField(null=True)),
                ('evidence', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('seconds_spent', models.FloatField(null=True)),
                ('action', models.UUIDField(db_index=True, default=uuid.uuid4)),
                ('bulk', models.BooleanField(default=False)),
                ('asset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='labels', to='monitoring.asset')),
                ('episode', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='labels', to='monitoring.episode')),
                ('replaces', models.ManyToManyField(related_name='replaced_by', to='review.label')),
                ('reviewer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='labels', to=settings.AUTH_USER_MODEL)),
                ('undoes', models.OneToOneField(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='undone_by', to='review.label')),
            ],
            options={
                'indexes': [models.Index(fields=['asset', 'end', 'start'], name='labels_in_range'), models.Index(fields=['episode', 'reviewer'], name='labelled_by_me')],
            },
        ),
        migrations.CreateModel(
            name='Triage',
            fields=[
                ('episode', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='triage', serialize=False, to='monitoring.episode')),
                ('state', models.CharField(choices=[('open', 'To review'), ('reviewed', 'Reviewed'), ('shelved', 'Shelved'), ('muted', 'Muted'), ('withdrawn', 'Withdrawn')], max_length=10)),
                ('verdict', models.CharField(blank=True, choices=[('confirmed', 'Confirmed'), ('unclear', 'Unclear'), ('benign', 'Benign')], max_length=10)),
                ('disputed', models.BooleanField(default=False)),
                ('returned', models.CharField(blank=True, choices=[('grew', 'It has grown well past what was labelled'), ('worsened', 'It has become much worse since it was labelled'), ('due', 'Its date to come back has arrived')], max_length=10)),
                ('queued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('first_reviewed_at', models.DateTimeField(null=True)),
                ('wakes_at', models.DateTimeField(null=True)),
                ('start', models.DateTimeField()),
                ('severity', models.FloatField()),
                ('top_signal', models.CharField(blank=True, max_length=300)),
                ('words', models.TextField(blank=True)),
                ('asset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='+', to='monitoring.asset')),
                ('assignee', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'indexes': [models.Index(fields=['state', 'severity', 'episode'], name='queue_by_rank'), models.Index(fields=['state', 'start', 'episode'], name='queue_by_time'), models.Index(fields=['state', 'queued_at'], name='queue_arrivals'), models.Index(fields=['asset', 'state', 'severity', 'episode'], name='asset_queue_by_rank'), models.Index(fields=['asset', 'state', 'start', 'episode'], name='asset_queue_by_time'), models.Index(fields=['severity', 'episode'], name='all_by_rank'), models.Index(fields=['start', 'episode'], name='all_by_time'), models.Index(condition=models.Q(('assignee__isnull', False)), fields=['assignee', 'state', 'severity'], name='assigned'), models.Index(condition=models.Q(('disputed', True)), fields=['episode'], name='disagreements'), models.Index(condition=models.Q(('wakes_at__isnull', False)), fields=['state', 'wakes_at'], name='next_to_wake'), models.Index(fields=['asset', 'state', 'top_signal', 'start'], name='seen_before')],
            },
        ),
    ]
