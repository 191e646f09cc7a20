"""What workers do from time to time. Every worker runs every job, so each must be safe to run twice, and at once."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from django.contrib.sessions.backends.db import SessionStore

from accesspolicy.joining.revocations import MARK_REVOKED_INVITES
from accesspolicy.oidc import keys as signing_keys
from accesspolicy.oidc import sign_ins as app_sign_ins
from accesspolicy.privacy.erasure import ERASE_PERSON
from accesspolicy.roster import results as import_results
from accesspolicy.roster import uploads
from accesspolicy.roster.importing import CONTINUE_IMPORT
from accesspolicy.scim import calls as scim_calls
from accesspolicy.scim.provisioning.waiting import admit_those_waiting
from accesspolicy.signin import second_factors
from accesspolicy.sso import jobs as sso_jobs
from accesspolicy.usage import pruning as usage_pruning
from accesspolicy.usage.actions.plans import ROLL_OUT_PLAN
from accesspolicy.usage.billing.warnings import warn_owners
from accesspolicy.usage.engine.folding import fold_past_days
from sharing.chat import pruning as chat_pruning
from sharing.chat.deleted_authors import ERASE_AUTHOR
from tenancy import idempotency
from tenancy.actions.deletion import PURGE_TENANT
from tenancy.audit import ANNOUNCE_EVENTS
from tenancy.audit.indexing import index_waiting
from tenancy.cleanup import queue
from tenancy.outbox.actions import expiry
from tenancy.outbox.actions import pruning as outbox_pruning
from workbench.operations import pruning

HOURLY = timedelta(hours=1)


class Job(NamedTuple):
    run: Callable[[], object]
    every: timedelta


CLEANUPS = [
    ROLL_OUT_PLAN,
    PURGE_TENANT,
    ANNOUNCE_EVENTS,
    CONTINUE_IMPORT,
    MARK_REVOKED_INVITES,
    ERASE_AUTHOR,
    ERASE_PERSON,
]

JOBS = [
    Job(partial(queue.work, CLEANUPS), timedelta(seconds=1)),
    Job(index_waiting, timedelta(seconds=10)),
    Job(expiry.announce_expiries, timedelta(seconds=30)),
    Job(outbox_pruning.trim, timedelta(minutes=1)),
    Job(outbox_pruning.prune, HOURLY),
    Job(SessionStore.clear_expired, HOURLY),
    Job(second_factors.prune, HOURLY),
    Job(app_sign_ins.prune, HOURLY),
    Job(signing_keys.prune, HOURLY),
    Job(sso_jobs.check_domains, timedelta(minutes=1)),
    Job(sso_jobs.check_certificates, timedelta(minutes=1)),
    Job(sso_jobs.prune, HOURLY),
    Job(scim_calls.prune, HOURLY),
    Job(admit_those_waiting, timedelta(seconds=30)),
    Job(pruning.prune, HOURLY),
    Job(idempotency.prune, timedelta(minutes=1)),
    Job(usage_pruning.prune, timedelta(minutes=5)),
    Job(fold_past_days, HOURLY),
    Job(warn_owners, timedelta(seconds=30)),
    Job(import_results.prune, timedelta(minutes=5)),
    Job(uploads.prune, timedelta(minutes=5)),
    Job(chat_pruning.prune, HOURLY),
    Job(chat_pruning.discard_orphaned_files, timedelta(seconds=10)),
]
