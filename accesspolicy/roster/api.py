from typing import Any

from django.http import StreamingHttpResponse
from pydantic import ConfigDict
from rest_framework.parsers import MultiPartParser

from accesspolicy.roster.bench_export import bench_export
from accesspolicy.roster.importing import RowsHaveErrors, import_people
from accesspolicy.roster.members_csv import members_csv
from accesspolicy.roster.planning import Options, plan_import, require_may_import
from accesspolicy.roster.presenters import ImportData, import_data
from accesspolicy.roster.reading.people import read_people
from tenancy.audit.csv import bench_audit_csv, hub_audit_csv
from tenancy.errors import Invalid
from tenancy.rest.inputs import Query
from tenancy.rest.openapi import EndpointSchema
from tenancy.rest.views import HubView, TenantView, endpoint


class ImportQuery(Query):
    # A misspelt `dryRun` must not import for real.
    model_config = ConfigDict(extra="forbid")

    dry_run: bool = False
    skip_errors: bool = False
    send: bool = False
    accounts: bool = False
    include_invited: bool = False
    encoding: str | None = None


class FileSchema(EndpointSchema):
    def get_request_serializer(self) -> Any:
        file = {"type": "string", "format": "binary"}
        return {"multipart/form-data": {"type": "object", "properties": {"file": file}, "required": ["file"]}}


class MemberImport(TenantView):
    parser_classes = [MultiPartParser]
    schema = FileSchema()

    @endpoint()
    def post(self, query: ImportQuery) -> ImportData:
        """Import people from a CSV or XLSX file.

        Each new address gets an invite, whose `url` is in this answer only; `send` mails it too. With `accounts`, an
        operator makes accounts and memberships instead. A row with an error refuses the whole file with
        `rows_have_errors`, unless `skipErrors` is set.
        """
        options = Options(accounts=query.accounts, send=query.send, include_invited=query.include_invited)
        require_may_import(self.access, options)
        people = read_people(self._file(), encoding=query.encoding)
        if query.dry_run:
            return import_data(plan_import(self.access, people, options))
        try:
            return import_data(import_people(self.access, people, options, skip_errors=query.skip_errors))
        except RowsHaveErrors as refusal:
            refusal.facts.update(import_data(refusal.report))
            raise

    def _file(self) -> Any:
        files = self.request.FILES.getlist("file") if self.request.content_type.startswith("multipart/") else []
        if len(files) != 1:
            raise Invalid("file_required", "Send one file as the multipart field `file`.", field="file")
        if other := next((name for name in self.request.data if name != "file"), None):
            raise Invalid("unknown_field", f"{other} is not a field. Options go in the query string.", field=other)
        return files[0]


class MemberExport(TenantView):
    @endpoint(media_type="text/csv")
    def get(self) -> StreamingHttpResponse:
        """Download the members as CSV."""
        return members_csv(self.access).response()


class AuditExport(TenantView):
    @endpoint(media_type="text/csv")
    def get(self) -> StreamingHttpResponse:
        """Download the bench's audit log as CSV."""
        return bench_audit_csv(self.access).response()


class HubAuditExport(HubView):
    @endpoint(media_type="text/csv")
    def get(self) -> StreamingHttpResponse:
        """Download the whole hub's audit log as CSV."""
        return hub_audit_csv(self.actor).response()


class BenchExport(TenantView):
    @endpoint(media_type="application/json")
    def get(self) -> StreamingHttpResponse:
        """Download everything that the bench stores, as one JSON document.

        Secrets are left out, and so are conversations that the caller cannot open.
        """
        return bench_export(self.access).response()
