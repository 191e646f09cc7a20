"""The gate's rule about people whom a bench removed or suspended, for use in a queryset."""

from typing import Any

from django.db.models import BooleanField, Func

from tenancy.authz.statements import BENCHES_CLOSED_TO

# The columns get names of their own first: inside the fragment, a column of the same table would mean its row.
_CLOSED = f"""EXISTS (SELECT 1 FROM (SELECT {{bench}} AS bench, {{user}} AS person) asked WHERE EXISTS (
    SELECT 1 FROM ({BENCHES_CLOSED_TO.format(user="asked.person")}) c WHERE c.tenant_id = asked.bench))"""


class BenchClosedTo(Func):
    """Takes the column of a bench's id, and that of an account's."""

    arity = 2
    output_field = BooleanField()

    def as_sql(self, compiler: Any, connection: Any, *args: Any, **kwargs: Any) -> Any:
        (bench, bench_params), (user, user_params) = map(compiler.compile, self.get_source_expressions())
        return _CLOSED.format(bench=bench, user=user), (*bench_params, *user_params)
