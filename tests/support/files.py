import csv
import io

import openpyxl
from django.core.files.uploadedfile import SimpleUploadedFile


def workbook(**sheets):
    """An XLSX file. A sheet is a list of rows, or a dict of cells such as {"A1": "email"}."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, content in sheets.items():
        sheet = book.create_sheet(name)
        if isinstance(content, dict):
            for place, value in content.items():
                sheet[place] = value
        else:
            for row in content:
                sheet.append(row)
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def upload(content, name="people.csv"):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def downloaded(response):
    assert response.status_code == 200, response.content
    assert response["Content-Disposition"].startswith("attachment; filename=")
    return b"".join(response.streaming_content)


def csv_rows(content, **dialect):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), **dialect))
