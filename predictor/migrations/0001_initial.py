import django.core.validators
import django.db.models.deletion
import django.db.models.functions.comparison
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('campus', '0001_initial'),
        ('outbox', '0001_initial'),
        ('training', '0001_initial'),
        ('uploads', '0001_initial'),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name='BackTest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('term', models.CharField(max_length=11)),
                ('points', models.JSONField()),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('course', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.course')),
            ],
        ),
        migrations.CreateModel(
            name='Case',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('opened', models.DateTimeField(default=django.utils.timezone.now)),
                ('tell_from', models.DateTimeField(default=django.utils.timezone.now)),
                ('closed', models.DateTimeField(null=True)),
                ('closed_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('digest', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='outbox.mail')),
                ('student', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.student')),
                ('teaching_class', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.teachingclass')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='CaseNote',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('talk', 'Talk with the student'), ('parent', 'Contact with a parent'), ('other', 'Other note')], default='talk', max_length=20, verbose_name='Kind')),
                ('text', models.TextField(max_length=5000, verbose_name='What was said or agreed')),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('author', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='notes', to='predictor.case')),
                ('mail', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='outbox.mail')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='ColumnMatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.TextField()),
                ('means', models.TextField()),
                ('name', models.TextField()),
                ('course', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.course')),
            ],
        ),
        migrations.CreateModel(
            name='Consent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('given', models.DateField(default=django.utils.timezone.localdate, verbose_name='Day on which the student agreed')),
                ('recorded', models.DateTimeField(default=django.utils.timezone.now)),
                ('recorded_by', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('student', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.student')),
            ],
        ),
        migrations.CreateModel(
            name='InputSet',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('target', models.TextField()),
                ('keys', models.JSONField()),
                ('names', models.JSONField()),
                ('history', models.CharField(blank=True, max_length=64)),
                ('refusal', models.JSONField(null=True)),
                ('course', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.course')),
                ('guest', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Checkpoint',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('is_latest', models.BooleanField(default=True)),
                ('restored', models.BooleanField(default=False)),
                ('before_server', models.BooleanField(default=False)),
                ('columns', models.JSONField()),
                ('target', models.TextField(blank=True)),
                ('target_full_marks', models.FloatField(null=True)),
                ('finished', models.BooleanField()),
                ('pending', models.BooleanField(default=False)),
                ('revision', models.PositiveIntegerField(default=0)),
                ('no_forecast', models.JSONField(null=True)),
                ('students', models.PositiveIntegerField(default=0)),
                ('warned', models.PositiveIntegerField(default=0)),
                ('watched', models.PositiveIntegerField(default=0)),
                ('by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('model', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='training.trainedmodel')),
                ('teaching_class', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='checkpoints', to='campus.teachingclass')),
                ('upload', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='uploads.upload')),
                ('inputs', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='predictor.inputset')),
            ],
            options={
                'ordering': ['-pk'],
            },
        ),
        migrations.CreateModel(
            name='NamedClass',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('teaching_class', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='named', to='campus.teachingclass')),
            ],
        ),
        migrations.CreateModel(
            name='Verdict',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('fingerprint', models.CharField(max_length=64)),
                ('due', models.JSONField()),
                ('alert', models.CharField(blank=True, choices=[('missing_work', 'Missing work'), ('warning', 'Warning'), ('watch', 'Watch'), ('encouragement', 'Encouragement')], max_length=20)),
                ('created', models.DateTimeField(default=django.utils.timezone.now)),
                ('checkpoint', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='predictor.checkpoint')),
                ('correction', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='outbox.mail')),
                ('mail', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='outbox.mail')),
                ('student', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.student')),
                ('teaching_class', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.teachingclass')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.AddField(
            model_name='case',
            name='verdict',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='predictor.verdict'),
        ),
        migrations.CreateModel(
            name='Wording',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(max_length=40)),
                ('language', models.CharField(max_length=10)),
                ('subject', models.CharField(max_length=200, verbose_name='Subject')),
                ('text', models.TextField(max_length=5000, verbose_name='Text')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('kind', 'language'), name='one_wording')],
            },
        ),
        migrations.CreateModel(
            name='AlertRules',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('mode', models.CharField(blank=True, choices=[('automatic', 'Send automatically'), ('approve', 'Approve first'), ('off', 'Send nothing')], max_length=20, verbose_name='Mail to students')),
                ('wait_minutes', models.PositiveIntegerField(blank=True, null=True, validators=[django.core.validators.MaxValueValidator(1440)], verbose_name='Waiting time in minutes')),
                ('pass_mark', models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='Pass mark')),
                ('warn_below', models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='Warn below')),
                ('encourage_above', models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='Encourage above')),
                ('watch_from', models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(0), django.core.validators.MaxValueValidator(100)], verbose_name='Watch from this chance of failing (%)')),
                ('exam_weight', models.FloatField(blank=True, null=True, validators=[django.core.validators.MinValueValidator(1), django.core.validators.MaxValueValidator(100)], verbose_name="Exam's share of the course total (%)")),
                ('course', models.OneToOneField(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='campus.course')),
            ],
            options={
                'constraints': [models.UniqueConstraint(django.db.models.functions.comparison.Coalesce('course', 0), name='one_set_of_rules')],
            },
        ),
        migrations.CreateModel(
            name='Entry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField(blank=True)),
                ('email', models.CharField(blank=True, db_index=True, max_length=254)),
                ('exempt', models.BooleanField(default=False)),
                ('marks', models.JSONField()),
                ('excused', models.JSONField()),
                ('result', models.FloatField(null=True)),
                ('predicted', models.FloatField(null=True)),
                ('low', models.FloatField(null=True)),
                ('high', models.FloatField(null=True)),
                ('total', models.FloatField(null=True)),
                ('chance', models.FloatField(null=True)),
                ('alert', models.CharField(blank=True, choices=[('missing_work', 'Missing work'), ('warning', 'Warning'), ('watch', 'Watch'), ('encouragement', 'Encouragement')], max_length=20)),
                ('checkpoint', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='entries', to='predictor.checkpoint')),
                ('student', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to='campus.student')),
            ],
            options={
                'ordering': ['pk'],
                'indexes': [models.Index(fields=['checkpoint', 'alert', 'chance'], name='entries_by_alert')],
                'constraints': [models.UniqueConstraint(fields=('checkpoint', 'student'), name='one_entry')],
            },
        ),
        migrations.AddConstraint(
            model_name='checkpoint',
            constraint=models.UniqueConstraint(condition=models.Q(('is_latest', True)), fields=('teaching_class',), name='one_latest_checkpoint'),
        ),
        migrations.AddConstraint(
            model_name='verdict',
            constraint=models.UniqueConstraint(condition=models.Q(('correction__isnull', False)), fields=('correction',), name='one_correction'),
        ),
        migrations.AddIndex(
            model_name='case',
            index=models.Index(condition=models.Q(('closed__isnull', False)), fields=['closed'], name='closed_cases'),
        ),
        migrations.AddConstraint(
            model_name='case',
            constraint=models.UniqueConstraint(condition=models.Q(('closed', None)), fields=('student', 'teaching_class'), name='one_open_case'),
        ),
    ]
