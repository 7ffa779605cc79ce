"""Changing the digest key keeps every plan and the audit chain, and ends every approval."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from dashboard.audit import rekeying
from dashboard.audit.log import record
from dashboard.audit.models import Entry, Head
from dashboard.audit.rekeying import change_digest_key
from dashboard.audit.verify import verify
from dashboard.core import keyfiles
from dashboard.core.crypto import DecryptionError
from dashboard.core.rotation import check_keys
from tests.support.team import config_map, files

pytestmark = pytest.mark.django_db


@pytest.fixture
def plan(admin, author, bob, settings):
    """It is approved, and a new key is listed but not yet in use."""
    check_keys()
    plan = author.plan(target=admin.add_target())
    bob.review(plan)
    settings.DIGEST_KEYS = [keyfiles.generate(), *settings.DIGEST_KEYS]
    return plan


def gate_answers(member, plan):
    upload = SimpleUploadedFile(*files([config_map(mode="new")])[0])
    by_digest = (f"/targets/prod/approvals/{d}" for d in (plan.digest, plan.intent_digest))
    answers = [member.upload("/targets/prod/gate", desired=upload), *map(member.get, by_digest)]
    return {answer.status_code for answer in answers}


def test_listing_a_new_key_changes_nothing(plan, author):
    assert author.plan(target="prod").digest == plan.digest
    assert (gate_answers(author, plan), verify().problems) == ({200}, [])


def test_afterwards_only_a_new_approval_passes_and_the_old_key_can_go(plan, author, bob, settings):
    export, anchor = author.get(f"/plans/{plan.pk}/export").content, verify().last_hash
    assert (change_digest_key(), change_digest_key()) == (True, False)
    settings.DIGEST_KEYS = settings.DIGEST_KEYS[:1]
    check_keys()
    assert gate_answers(author, plan) == {404}
    assert author.get(f"/plans/{plan.pk}/export").content == export
    assert "digest key has changed" in author.browser.get(plan.get_absolute_url()).text

    again = author.plan(target="prod")
    assert again.intent_digest != plan.intent_digest
    assert gate_answers(author, again) == {404}
    bob.review(again)
    assert gate_answers(author, again) == {200}
    assert "digest key" not in author.browser.get(again.get_absolute_url()).text
    assert verify(anchor).problems == []


def test_a_process_that_lacks_the_new_key_cannot_break_the_chain(plan, settings):
    both = settings.DIGEST_KEYS
    change_digest_key()
    settings.DIGEST_KEYS = both[1:]
    with pytest.raises(DecryptionError, match="TOPOPLAN_DIGEST_KEY"):
        record("ann", "session.started")
    settings.DIGEST_KEYS = both
    assert verify().problems == []


def test_a_new_key_does_not_mend_a_shortened_chain(plan):
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM audit_entry WHERE seq = %s", [Head.objects.get().seq])
    last = Entry.objects.last()
    Head.objects.update(seq=last.seq, hash=last.hash)
    assert change_digest_key()
    assert "seal does not match" in verify().problems[0]


def test_a_new_key_does_not_seal_what_is_removed_while_it_changes(plan, monkeypatch):
    *_, kept, last = Entry.objects.all()
    Head.objects.update(seq=kept.seq, hash=kept.hash)
    next_seal = rekeying.next_seal

    def remove_once_read(key, seal, entry_hash):
        if entry_hash == last.hash:
            with connection.cursor() as cursor:
                cursor.execute("DELETE FROM audit_entry WHERE seq = %s", [last.seq])
        return next_seal(key, seal, entry_hash)

    monkeypatch.setattr(rekeying, "next_seal", remove_once_read)
    change_digest_key()
    assert ["seal does not match" in problem for problem in verify().problems] == [True]


def test_a_rejection_that_could_not_stop_the_input_is_refused(plan, author, bob):
    change_digest_key()
    bob.review(author.plan(target="prod"))
    refusal = bob.review(plan, "reject", comment="Not this week.")
    assert (refusal.status_code, "digest key" in refusal.json()["detail"]) == (409, True)
