from itertools import islice

from django.db import migrations

from review.models.queue import terms_in


def note_words(apps, schema_editor):
    alias = schema_editor.connection.alias
    Triage, Term, Mention = (apps.get_model("review", name) for name in ("Triage", "Term", "Mention"))
    rows = Triage.objects.using(alias).values_list("pk", "words").iterator()
    mentions = (Mention(term=term, episode_id=pk) for pk, words in rows for term in terms_in(words))
    while batch := list(islice(mentions, 5000)):
        Mention.objects.using(alias).bulk_create(batch)
    terms = Mention.objects.using(alias).values_list("term", flat=True).distinct()
    Term.objects.using(alias).bulk_create(Term(text) for text in terms)


class Migration(migrations.Migration):
    dependencies = [("review", "0014_search")]

    operations = [migrations.RunPython(note_words, migrations.RunPython.noop)]
