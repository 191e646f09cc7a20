from typing import Any

from django.http import StreamingHttpResponse
from pydantic import ConfigDict
from rest_framework.parsers import MultiPartParser

from accesspolicy.roster import results
from accesspolicy.roster.bench_export import bench_export
from accesspolicy.roster.importing import RowsHaveErrors, attend, delete_import, start_import
from accesspolicy.roster.members_csv import members_csv
from accesspolicy.roster.planning import Options, plan_import, require_may_import
from accesspolicy.roster.presenters import ImportData, ImportSummaryData, import_data, import_summary_data
from accesspolicy.roster.reading.people import read_people
from tenancy.api.audit_log import AuditFilters
from tenancy.audit.csv import bench_audit_csv, hub_audit_csv
from tenancy.errors import Invalid
from tenancy.rest.inputs import Query
from tenancy.rest.openapi import EndpointSchema
from tenancy.rest.paging import Page, PageQuery, page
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
    background: bool = False


class FileSchema(EndpointSchema):
    def get_request_serializer(self) -> Any:
        file = {"type": "string", "format": "binary"}
        return {"multipart/form-data": {"type": "object", "properties": {"file": file}, "required": ["file"]}}


class MemberImport(TenantView):
    parser_classes = [MultiPartParser]
    schema = FileSchema()

    @endpoint(creates=True)
    def post(self, query: ImportQuery) -> ImportData:
        """Import people from a CSV or XLSX file.

        Each new address gets an invite, whose `url` is in this answer; `send` mails it too. With `accounts`, an
        operator makes accounts and memberships instead. A row with an error refuses the whole file with
        `rows_have_errors`, unless `skipErrors` is set. With `background`, the answer comes once the file is checked,
        and the result is fetched by its `id`.
        """
        options = Options(accounts=query.accounts, send=query.send, include_invited=query.include_invited)
        require_may_import(self.access, options)
        if not query.dry_run:
            results.require_room_for_import(self.access)
        file = self._file()
        people = read_people(file, encoding=query.encoding)
        if query.dry_run:
            return import_data(plan_import(self.access, people, options))
        try:
            run = start_import(self.access, people, options, skip_errors=query.skip_errors, filename=file.name)
        except RowsHaveErrors as refusal:
            refusal.facts.update(import_data(refusal.report))
            raise
        run = attend(run, seconds=0) if query.background else attend(run)
        return import_data(results.report_of(run), run)

    def _file(self) -> Any:
        files = self.request.FILES.getlist("file") if self.request.content_type.startswith("multipart/") else []
        if len(files) != 1:
            raise Invalid("file_required", "Send one file as the multipart field `file`.", field="file")
        if other := next((name for name in self.request.data if name != "file"), None):
            raise Invalid("unknown_field", f"{other} is not a field. Options go in the query string.", field=other)
        return files[0]


class Imports(TenantView):
    @endpoint()
    def get(self, query: PageQuery) -> Page[ImportSummaryData]:
        """List the caller's imports of the last hour, newest first."""
        return page(results.own_imports(self.access), query, import_summary_data, newest_first=True)


class OneImport(TenantView):
    @endpoint()
    def get(self, import_id: str) -> ImportData:
        """Fetch the result and links of one of the caller's imports.

        It has no rows while its `status` is `running`.
        """
        run = results.own_import(self.access, import_id)
        return import_data(results.report_of(run), run)

    @endpoint()
    def delete(self, import_id: str) -> None:
        """Stop an import and forget its result.

        The invites and members that it made stay.
        """
        delete_import(self.access, import_id)


class MemberExportQuery(Query):
    include_invited: bool = False


class MemberExport(TenantView):
    @endpoint(media_type="text/csv")
    def get(self, query: MemberExportQuery) -> StreamingHttpResponse:
        """Download the members as CSV."""
        return members_csv(self.access, include_invited=query.include_invited).response()


class AuditExport(TenantView):
    @endpoint(media_type="text/csv")
    def get(self, query: AuditFilters) -> StreamingHttpResponse:
        """Download the bench's audit log as CSV."""
        return bench_audit_csv(self.access, query.filters()).response()


class HubAuditExport(HubView):
    @endpoint(media_type="text/csv")
    def get(self, query: AuditFilters) -> StreamingHttpResponse:
        """Download the whole hub's audit log as CSV."""
        return hub_audit_csv(self.actor, query.filters()).response()


class BenchExport(TenantView):
    @endpoint(media_type="application/json")
    def get(self) -> StreamingHttpResponse:
        """Download everything that the bench stores, as one JSON document.

        Secrets are left out, and so are conversations that the caller cannot open.
        """
        return bench_export(self.access).response()
