import datetime
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='Group',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Signal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=300)),
                ('display_name', models.CharField(blank=True, max_length=100)),
                ('unit', models.CharField(blank=True, max_length=30)),
                ('kind', models.CharField(blank=True, choices=[('analogue', 'analogue'), ('digital', 'digital'), ('counter', 'counter'), ('ignored', 'ignored')], max_length=10)),
                ('low', models.FloatField(blank=True, null=True)),
                ('high', models.FloatField(blank=True, null=True)),
                ('fault_codes', models.JSONField(blank=True, default=list)),
                ('hold', models.DurationField(blank=True, null=True)),
                ('cadence', models.DurationField(blank=True, null=True)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='TrainedModel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('training_json', models.JSONField()),
                ('layout_json', models.JSONField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('watermark', models.BigIntegerField()),
                ('scored_until', models.BigIntegerField()),
                ('rescored_from', models.BigIntegerField(null=True)),
                ('outdated', models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name='AuditEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('action', models.CharField(max_length=100)),
                ('subject', models.CharField(max_length=300)),
                ('detail', models.TextField(blank=True)),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Asset',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_token', models.BigIntegerField(default=0, editable=False)),
                ('leased_until', models.DateTimeField(editable=False, null=True)),
                ('attempts', models.PositiveSmallIntegerField(default=0, editable=False)),
                ('error', models.TextField(blank=True, editable=False)),
                ('slug', models.SlugField(allow_unicode=True, max_length=100, unique=True)),
                ('name', models.CharField(max_length=100)),
                ('simulated', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('retired_at', models.DateTimeField(blank=True, null=True)),
                ('read_options', models.JSONField(default=dict)),
                ('origins', models.JSONField(default=dict)),
                ('grace', models.DurationField(default=datetime.timedelta)),
                ('silence', models.DurationField(blank=True, null=True)),
                ('first_settings', models.JSONField(default=dict, null=True)),
                ('readings', models.BigIntegerField(default=0)),
                ('first_reading_at', models.DateTimeField(null=True)),
                ('last_reading_at', models.DateTimeField(null=True)),
                ('pruned_until', models.DateTimeField(null=True)),
                ('fed_at', models.DateTimeField(null=True)),
                ('intensity', models.FloatField(null=True)),
                ('sequence', models.BigIntegerField(default=0)),
                ('watermark', models.BigIntegerField(default=0)),
                ('rules_sequence', models.BigIntegerField(default=0)),
                ('behind_since', models.DateTimeField(null=True)),
                ('quiet_at', models.DateTimeField(null=True)),
                ('group', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='assets', to='monitoring.group')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Import',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(blank=True, max_length=255)),
                ('live', models.BooleanField(default=False)),
                ('digest', models.CharField(max_length=32)),
                ('sequence', models.BigIntegerField(null=True)),
                ('first', models.BigIntegerField(null=True)),
                ('last', models.BigIntegerField(null=True)),
                ('report', models.JSONField(default=dict)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('withdrawn_at', models.DateTimeField(null=True)),
                ('asset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='imports', to='monitoring.asset')),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_token', models.BigIntegerField(default=0, editable=False)),
                ('leased_until', models.DateTimeField(editable=False, null=True)),
                ('attempts', models.PositiveSmallIntegerField(default=0, editable=False)),
                ('error', models.TextField(blank=True, editable=False)),
                ('kind', models.CharField(choices=[('import', 'Import'), ('train', 'Train')], max_length=10)),
                ('params', models.JSONField()),
                ('stage', models.CharField(default='Waiting for a worker', max_length=50)),
                ('progress', models.FloatField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('asset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='jobs', to='monitoring.asset')),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='KnownEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.DateTimeField()),
                ('end', models.DateTimeField()),
                ('name', models.CharField(blank=True, max_length=200)),
                ('asset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='events', to='monitoring.asset')),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['start'],
            },
        ),
        migrations.CreateModel(
            name='Maintenance',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.DateTimeField()),
                ('end', models.DateTimeField()),
                ('reason', models.CharField(max_length=200)),
                ('asset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='maintenance', to='monitoring.asset')),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['start'],
            },
        ),
        migrations.CreateModel(
            name='Monitor',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('rules_json', models.JSONField()),
                ('target_json', models.JSONField(null=True)),
                ('reason', models.CharField(max_length=500)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('scored_until', models.BigIntegerField(default=0)),
                ('effective_from', models.DateTimeField(null=True)),
                ('asset', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='monitors', to='monitoring.asset')),
                ('author', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['-number'],
            },
        ),
        migrations.CreateModel(
            name='Episode',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('start', models.DateTimeField()),
                ('end', models.DateTimeField()),
                ('raised_at', models.DateTimeField()),
                ('peak_intensity', models.FloatField()),
                ('severity', models.FloatField()),
                ('ending', models.CharField(choices=[('ongoing', 'ongoing'), ('recovered', 'recovered'), ('data_lost', 'data lost'), ('stopped', 'stopped'), ('superseded', 'superseded')], max_length=10)),
                ('deviations', models.JSONField(default=list)),
                ('sparkline', models.JSONField(default=list)),
                ('muted', models.CharField(blank=True, choices=[('maintenance', 'during maintenance'), ('below_cut', 'below the severity cut')], max_length=12)),
                ('withdrawn', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('asset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name='episodes', to='monitoring.asset')),
                ('monitor', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='episodes', to='monitoring.monitor')),
            ],
        ),
        migrations.AddField(
            model_name='asset',
            name='monitor',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='monitoring.monitor'),
        ),
        migrations.CreateModel(
            name='ReadingChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first', models.BigIntegerField()),
                ('last', models.BigIntegerField()),
                ('rows', models.IntegerField()),
                ('cells', models.IntegerField()),
                ('data', models.BinaryField()),
                ('asset', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='monitoring.asset')),
                ('source', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='chunks', to='monitoring.import')),
            ],
        ),
        migrations.CreateModel(
            name='SignalProblem',
            fields=[
                ('signal', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='monitoring.signal')),
                ('kind', models.CharField(max_length=10)),
                ('since', models.DateTimeField()),
                ('value', models.FloatField(null=True)),
            ],
        ),
        migrations.AddField(
            model_name='signal',
            name='asset',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='signals', to='monitoring.asset'),
        ),
        migrations.CreateModel(
            name='SignalCheck',
            fields=[
                ('model', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='monitoring.trainedmodel')),
                ('habits', models.JSONField()),
                ('checked_until', models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name='Weights',
            fields=[
                ('model', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='weights', serialize=False, to='monitoring.trainedmodel')),
                ('calibration', models.BinaryField()),
                ('data', models.BinaryField()),
            ],
        ),
        migrations.AddField(
            model_name='trainedmodel',
            name='asset',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='trained_models', to='monitoring.asset'),
        ),
        migrations.CreateModel(
            name='ScoreChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first', models.BigIntegerField()),
                ('last', models.BigIntegerField()),
                ('rows', models.IntegerField()),
                ('cells', models.IntegerField()),
                ('data', models.BinaryField()),
                ('state', models.BinaryField()),
                ('model', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='score_chunks', to='monitoring.trainedmodel')),
            ],
            options={
                'ordering': ['last'],
            },
        ),
        migrations.AddField(
            model_name='monitor',
            name='model',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='monitors', to='monitoring.trainedmodel'),
        ),
        migrations.CreateModel(
            name='WindowChunk',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('first', models.BigIntegerField()),
                ('last', models.BigIntegerField()),
                ('rows', models.IntegerField()),
                ('cells', models.IntegerField()),
                ('data', models.BinaryField()),
                ('model', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='window_chunks', to='monitoring.trainedmodel')),
            ],
            options={
                'ordering': ['last'],
            },
        ),
        migrations.AddIndex(
            model_name='import',
            index=models.Index(fields=['asset', 'sequence'], name='imports_since_watermark'),
        ),
        migrations.AddIndex(
            model_name='import',
            index=models.Index(fields=['asset', 'digest'], name='import_seen_before'),
        ),
        migrations.AddIndex(
            model_name='import',
            index=models.Index(condition=models.Q(('live', False)), fields=['asset', 'sequence'], name='imported_files'),
        ),
        migrations.AddIndex(
            model_name='job',
            index=models.Index(condition=models.Q(('finished_at', None)), fields=['attempts'], name='unfinished_jobs'),
        ),
        migrations.AddConstraint(
            model_name='knownevent',
            constraint=models.UniqueConstraint(fields=('asset', 'start', 'end'), name='one_event_a_span'),
        ),
        migrations.AddIndex(
            model_name='episode',
            index=models.Index(fields=['asset', 'end', 'start'], name='episodes_since'),
        ),
        migrations.AddIndex(
            model_name='readingchunk',
            index=models.Index(fields=['asset', 'last', 'first', 'rows', 'cells', 'source'], name='readings_in_range'),
        ),
        migrations.AddConstraint(
            model_name='signal',
            constraint=models.UniqueConstraint(fields=('asset', 'name'), name='one_signal_a_name'),
        ),
        migrations.AddIndex(
            model_name='scorechunk',
            index=models.Index(fields=['model', 'last', 'first', 'rows', 'cells'], name='scores_in_range'),
        ),
        migrations.AddConstraint(
            model_name='monitor',
            constraint=models.UniqueConstraint(fields=('asset', 'number'), name='one_monitor_a_number'),
        ),
        migrations.AddIndex(
            model_name='windowchunk',
            index=models.Index(fields=['model', 'last', 'first', 'rows', 'cells'], name='windows_in_range'),
        ),
    ]
