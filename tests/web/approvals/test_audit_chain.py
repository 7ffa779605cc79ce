import csv
import hashlib
import io
import json
import random

import pytest
from django.db import connection, transaction

from dashboard.audit.export import csv_lines, json_lines
from dashboard.audit.log import record
from dashboard.audit.models import AppendOnlyError, Entry, Head
from dashboard.audit.verify import verify

pytestmark = pytest.mark.django_db


@pytest.fixture
def chain():
    return [
        record("ann", "review.approved", plan="p", reason=f"reason {n}", details={"n": n})
        for n in range(1, 6)
    ]


def sql(statement, *values):
    with connection.cursor() as cursor:
        cursor.execute(statement, values)


def test_an_untouched_log_verifies(chain):
    verdict = verify(anchor=chain[1].hash)
    assert (verdict.problems, verdict.entries, verdict.last_hash) == ([], 5, chain[-1].hash)


def test_an_empty_log_verifies():
    assert verify().problems == []


@pytest.mark.parametrize("column", [f.column for f in Entry._meta.fields if not f.primary_key])
@pytest.mark.parametrize("seq", [1, 3, 5])
def test_an_edit_to_any_column_is_found(chain, column, seq):
    value = "2001-01-01 00:00:00" if column == "at" else "edited"
    sql(f"UPDATE audit_entry SET {column} = %s WHERE seq = %s", value, seq)
    assert f"Entry {seq} was edited or moved: it does not match its hash." in verify().problems


def test_an_unreadable_row_is_reported(chain):
    sql("UPDATE audit_entry SET at = 'infinity' WHERE seq = 3")
    assert "it cannot be read" in verify().problems[0]


def test_text_hidden_in_the_details_is_found(chain):
    sql("UPDATE audit_entry SET details = %s WHERE seq = 3", '{"n":"forged","n":3}')
    assert "Entry 3 was edited" in verify().problems[0]


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ("seq = 1", "Entry 1 is missing."),
        ("seq IN (2, 3)", "Entries 2 to 3 are missing."),
        ("seq = 5", "Entry 5 is missing."),
        ("seq > 0", "Entries 1 to 5 are missing."),
    ],
)
def test_deletions_are_found(chain, rows, problem):
    sql(f"DELETE FROM audit_entry WHERE {rows}")
    assert verify().problems == [problem]


def test_reordering_is_found(chain):
    for old, new in ((2, 99), (3, 2), (99, 3)):
        sql("UPDATE audit_entry SET seq = %s WHERE seq = %s", new, old)
    assert "Entry 2 does not follow entry 1." in verify().problems


def test_a_shortened_log_stays_broken_after_later_entries(chain):
    sql("DELETE FROM audit_entry WHERE seq = 5")
    Head.objects.update(seq=4, hash=chain[3].hash)
    assert "seal does not match" in verify().problems[0]
    record("ann", "session.started")
    assert "seal does not match" in verify().problems[0]


def test_an_edit_with_recomputed_hashes_is_found(chain):
    last = chain[-1]
    last.actor = "bob"
    sql("UPDATE audit_entry SET actor = 'bob', hash = %s WHERE seq = 5", last.computed_hash())
    Head.objects.update(hash=last.computed_hash())
    assert "seal does not match" in verify().problems[0]


def test_only_an_anchor_shows_that_a_backup_was_restored(chain):
    backup = Head.objects.get()
    lost = record("ann", "review.overridden")
    sql("DELETE FROM audit_entry WHERE seq = 6")
    backup.save()
    assert verify().problems == []
    assert verify(anchor=lost.hash).problems == [f"No entry has the hash {lost.hash}."]


def test_the_application_cannot_change_an_entry(chain):
    entries = Entry.objects.all()
    for attempt in (chain[0].save, chain[0].delete, entries.delete, entries.update):
        with pytest.raises(AppendOnlyError):
            attempt()


def test_an_entry_is_rolled_back_with_its_act(chain):
    with transaction.atomic():
        record("ann", "review.approved")
        transaction.set_rollback(True)
    assert record("ann", "review.rejected").seq == 6
    assert verify().problems == []


def test_any_text_survives_storage_and_an_export_can_be_checked_without_topoplan():
    draw = random.Random(7)
    for _ in range(40):
        text = "".join(draw.choices("a\"\\,\n\r\t\0\x7f é\u2028😀'", k=12))
        record("ann", "comment.added", subject=text + "\ud800", reason=text, details={text: [1]})
    assert verify().problems == []
    previous = "0" * 64
    for line in json_lines(Entry.objects.all()):
        entry = json.loads(line)
        claimed = entry.pop("hash")
        text = json.dumps(entry, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        assert hashlib.sha256(text.encode()).hexdigest() == claimed
        assert entry["previous_hash"] == previous
        previous = claimed


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", "  =1", "\uff1d1"]
)
def test_csv_holds_no_live_formula(text):
    record("-ann", "comment.added", subject='a,"b"\nc', reason=text)
    exported = b"".join(csv_lines(Entry.objects.all())).decode("utf-8-sig")
    (row,) = csv.DictReader(io.StringIO(exported, newline=""))
    assert (row["actor"], row["subject"], row["reason"]) == ("'-ann", 'a,"b"\nc', f"'{text}")


def test_csv_spells_out_a_direction_override():
    record("ann", "comment.added", reason="a\u202eb")
    assert '"a\\u202eb"' in b"".join(csv_lines(Entry.objects.all())).decode()
