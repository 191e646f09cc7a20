from tenancy.cleanup.queue import take_step, waiting_customers
from tenancy.models import Cleanup
from workbench.operations.jobs import CLEANUPS


def finish_cleanups():
    """Does what the worker would, without its rests."""
    while customer_ids := waiting_customers():
        for customer_id in customer_ids:
            take_step(CLEANUPS, customer_id)
    assert not Cleanup.objects.values_list("task", flat=True)
