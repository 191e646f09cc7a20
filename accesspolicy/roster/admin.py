from dataclasses import replace
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from accesspolicy.joining import inviting
from accesspolicy.roster import results, uploads
from accesspolicy.roster.bench_export import bench_export
from accesspolicy.roster.importing import attend, delete_import, start_import, stop_import
from accesspolicy.roster.members_csv import invited_csv, members_csv
from accesspolicy.roster.planning import Options, Outcome, Report, plan_import, require_may_import
from accesspolicy.roster.presenters import report_csv, tally
from accesspolicy.roster.reading.limits import MAX_FILE_MIB, MAX_ROWS
from accesspolicy.roster.reading.people import read_people
from tenancy.errors import Conflict
from tenancy.sites import Menu, bench_site
from tenancy.sites.downloads import DownloadPage
from tenancy.sites.pages import FormPage, Page
from tenancy.sites.site import SiteRequest
from tenancy.text.downloads import Download
from tenancy.text.json import json_response

ROWS_SHOWN = 200
IMPORTS_SHOWN = 20
# A short file is finished by the time that its page opens.
ATTENDED_SECONDS = 2
ENCODINGS = {
    "": "Unicode or Western European",
    "windows-1256": "Arabic (windows-1256)",
    "windows-1257": "Baltic (windows-1257)",
    "windows-1250": "Central European (windows-1250)",
    "gb18030": "Chinese, simplified (gb18030)",
    "big5": "Chinese, traditional (big5)",
    "windows-1251": "Cyrillic (windows-1251)",
    "windows-1253": "Greek (windows-1253)",
    "windows-1255": "Hebrew (windows-1255)",
    "cp932": "Japanese (shift_jis)",
    "cp949": "Korean (cp949)",
    "cp874": "Thai (cp874)",
    "windows-1254": "Turkish (windows-1254)",
    "windows-1258": "Vietnamese (windows-1258)",
    "windows-1252": "Western European (windows-1252)",
    "cp850": "Western European, MS-DOS (cp850)",
    "mac-roman": "Western European, Mac (mac-roman)",
}


class UploadForm(forms.Form):
    file = forms.FileField(
        max_length=255,
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx,.xls,.ods", "class": "wb-file"}),
        help_text=f"CSV or XLSX, with up to {MAX_ROWS:,} people and {MAX_FILE_MIB} MiB.",
    )
    encoding = forms.ChoiceField(
        choices=ENCODINGS,
        required=False,
        help_text="Only for a CSV file that was not saved as UTF-8, and is in another language.",
    )
    accounts = forms.BooleanField(
        label="Make accounts and add them now, instead of inviting them",
        required=False,
        help_text="Only operators can. People choose a password through “Forgot your password?”.",
    )
    include_invited = forms.BooleanField(
        label="Include people who already have an invite",
        required=False,
        help_text="For when their links were lost. The new link replaces the earlier one.",
    )


def _shown(report: Report) -> dict[str, Any]:
    errors_first = sorted(report.rows, key=lambda row: row.outcome != Outcome.ERROR)
    counts = report.counts
    return {
        # Without its rows: a page's context lives on until the next full collection.
        "report": replace(report, rows=[]),
        "total": len(report.rows),
        "tally": tally(report),
        "rows": errors_first[:ROWS_SHOWN],
        "errors": counts[Outcome.ERROR],
        "new": counts[Outcome.INVITE] + counts[Outcome.ADD],
    }


class ImportPage(Page):
    changes = "members"

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return super().visible(request) and request.access.can_see("invites")


@bench_site.page
class ImportPeople(ImportPage, FormPage):
    route = "members/import/"
    name = "import_people"
    menu = Menu("People", "group", 119, section="Settings", tab="Import")
    title = "People"
    intro = "Invite many people at once from a spreadsheet. You see what will happen before anything does."
    template_name = "roster/upload.html"
    form_class = UploadForm
    submit = "Preview"

    def prepare(self) -> None:
        self.read_only = self.access.expired

    def get_form(self, form_class: Any = None) -> Any:
        form = super().get_form(form_class)
        if not self.actor.operator:
            del form.fields["accounts"]
        return form

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        recent = results.own_imports(self.access).order_by("-created_at")[:IMPORTS_SHOWN]
        return super().get_context_data(recent=recent, **kwargs)

    def perform(self, file: "UploadedFile[bytes]", encoding: str, **choices: bool) -> HttpResponse:
        options = Options(**choices)
        require_may_import(self.access, options)
        upload = uploads.keep_upload(self.access, file.name or "", read_people(file, encoding=encoding), options)
        return redirect(bench_site.url("preview_import", upload.id))


class ConfirmForm(forms.Form):
    skip_errors = forms.BooleanField(required=False)
    send = forms.BooleanField(required=False)


@bench_site.page
class PreviewImport(ImportPage, FormPage):
    route = "members/import/<upload_id>/"
    name = "preview_import"
    template_name = "roster/preview.html"
    form_class = ConfirmForm

    def prepare(self) -> None:
        self.upload = uploads.own_upload(self.access, self.kwargs["upload_id"])
        self.choices = Options(**self.upload.options)
        self.title = f"Import {self.upload.filename}?"

    def dispatch(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if self.visible(request) and (
            run := results.own_imports(self.access).filter(upload_id=kwargs["upload_id"]).first()
        ):
            return redirect(bench_site.url("import_result", run.id))
        try:
            return super().dispatch(request, *args, **kwargs)
        except Conflict as refusal:
            # The whole file is refused, as for want of seats, so there is nothing to preview.
            messages.error(request, refusal.detail)
            return redirect(bench_site.url("import_people"))

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        shown = _shown(plan_import(self.access, uploads.people_in(self.upload), self.choices))
        left = inviting.mails_left(self.access)
        send = not settings.HUB.mail_to_terminal and (left is None or left >= shown["new"])
        if self.request.method == "POST":
            send = "send" in self.request.POST
        return super().get_context_data(**shown, send=send, mails_left=left, mails_a_day=inviting.MAILS_A_DAY, **kwargs)

    def form_invalid(self, form: Any) -> HttpResponse:
        # The boxes are drawn by hand, so whatever concerns one is shown above them.
        for error in form.errors.pop("send", ()):
            form.add_error(None, error)
        return super().form_invalid(form)

    def perform(self, skip_errors: bool, send: bool) -> HttpResponse:
        run = start_import(
            self.access,
            uploads.people_in(self.upload),
            replace(self.choices, send=send),
            skip_errors=skip_errors,
            filename=self.upload.filename,
            upload_id=self.upload.id,
        )
        attend(run, seconds=ATTENDED_SECONDS)
        uploads.discard_upload(self.access, self.upload.id)
        return redirect(bench_site.url("import_result", run.id))


class OneImportPage(ImportPage):
    under = "import_people"

    def prepare(self) -> None:
        self.run = results.own_import(self.access, self.kwargs["import_id"])


@bench_site.page
class ImportResult(OneImportPage, FormPage):
    route = "members/imports/<import_id>/"
    name = "import_result"

    def get_template_names(self) -> list[str]:
        return ["roster/running.html" if self.run.is_running else "roster/result.html"]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        self.title = f"{'Importing' if self.run.is_running else 'Imported'} {self.run.filename}"
        return super().get_context_data(**_shown(results.report_of(self.run)), **kwargs)

    def perform(self) -> HttpResponse:
        stop_import(self.access, self.run.id)
        return redirect(self.request.path)


@bench_site.page
class ImportProgress(OneImportPage):
    route = "members/imports/<import_id>/progress/"
    name = "import_progress"

    def get(self, request: Any, *args: Any, **kwargs: Any) -> HttpResponse:
        return json_response({"status": self.run.status, "percent": self.run.percent})


@bench_site.page
class ExportImportResult(OneImportPage, DownloadPage):
    route = "members/imports/<import_id>/export/"
    name = "export_import_result"

    def download(self) -> Download:
        return report_csv(results.report_of(self.run))


@bench_site.page
class DeleteImportResult(OneImportPage, FormPage):
    route = "members/imports/<import_id>/delete/"
    name = "delete_import_result"
    title = "Delete this result?"
    intro = "Its links cannot be shown again. The invites and members that it made stay."
    submit = "Delete result"
    dangerous = True

    def perform(self) -> HttpResponse:
        delete_import(self.access, self.run.id)
        return self.done("Deleted the result.")


@bench_site.page
class ExportMembers(DownloadPage):
    route = "members/export/"
    name = "export_members"
    changes = "members"

    def download(self) -> Download:
        return members_csv(self.access)


@bench_site.page
class ExportInvited(DownloadPage):
    route = "invites/export/"
    name = "export_invited"
    shows = "invites"

    def download(self) -> Download:
        return invited_csv(self.access)


@bench_site.page
class ExportBench(DownloadPage):
    route = "settings/export/"
    name = "export_bench"

    @classmethod
    def visible(cls, request: SiteRequest) -> bool:
        return request.access.is_owner

    def download(self) -> Download:
        return bench_export(self.access)
