"""Files as people really save them."""

import csv
import io
import struct
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from accesspolicy.roster.reading.people import read_people
from tenancy.errors import Refusal
from tests.support.files import workbook

CLEAN = "email,name,role\njose@example.org,José Müller,admin\nzoe@example.org,Zoë Lefèvre,member\n"
PEOPLE = [("jose@example.org", "José Müller", "admin"), ("zoe@example.org", "Zoë Lefèvre", "member")]
TABLE = [["email", "name", "role"], *map(list, PEOPLE)]


def read(content, **options):
    return read_people(io.BytesIO(content.encode() if isinstance(content, str) else content), **options)


def people(content, **options):
    entries = read(content, **options).entries
    assert not any(entry.fault or entry.left_out for entry in entries)
    return [(entry.email, entry.name, entry.role) for entry in entries]


def refusal_of(content, **options):
    with pytest.raises(Refusal) as caught:
        read(content, **options)
    return caught.value


SAME_AS_CLEAN = {
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-be", "cp1252", "mac-roman"]},
    **{f"separator {sep!r}": CLEAN.replace(",", sep) for sep in [";", "\t", "|", ", ", " ; "]},
    **{f"line end {end!r}": CLEAN.replace("\n", end) for end in ["\r\n", "\r", "\r\r\n", ",,\n", "\n,,\n\n"]},
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title": "Staff, all offices, 2030\nExported by hr@example.org\n\n" + CLEAN.replace(",", ";"),
    "title that says email": "Emails,,\n" + CLEAN,
    "sender above the header": "Exported by,hr@example.org,\n" + CLEAN,
    "total and comment": CLEAN + "# checked\nTotal: 2,,\n",
    "repeated header": CLEAN.replace("zoe@", "email,name,role\nzoe@"),
    "headers": CLEAN.replace("email,name,role", "E-mail Address *,FULL_NAME,Role (optional)"),
    "unknown address header": CLEAN.replace("email", "Login"),
    "no header": CLEAN.partition("\n")[2],
    "roles": CLEAN.replace("admin", " ADMINISTRATOR ").replace("member", ""),
    "pasted": CLEAN.replace("jose@example.org", "\u00a0mailto:jose@example.org\u200b"),
    "mailboxes": 'Role,Email\nAdmin,José Müller <jose@example.org>\nMember,"""Zoë Lefèvre"" <zoe@example.org>"',
    "HR export": "Id,First Name,Last Name,Manager Email,Work Email,Role,Notes\n"
    '1,José,Müller,boss@example.org,jose@example.org,Admin,"two\nlines"\n'
    "2,Zoë,Lefèvre,boss@example.org,zoe@example.org,Member,\n",
    "German": "Vorname;Name;E-Mail;Rolle\nJosé;Müller;jose@example.org;admin\nZoë;Lefèvre;zoe@example.org;\n",
    "workbook": workbook(People=TABLE),
    "workbook with a cover": workbook(Cover=[["Ask hr@example.org"]], Empty=[], People=[["Staff"], [], *TABLE]),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_the_same_people_however_the_file_was_saved(form):
    assert people(SAME_AS_CLEAN[form]) == PEOPLE


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("Noë Fégî-Tiçdévä", "utf-8"),
        ("Zoë 😀", "utf-8"),
        ("Søren Bjørk", "cp1252"),
        ("João Gonçalves", "cp1252"),
    ],
)
def test_names_survive_and_a_guessed_encoding_is_pointed_out(name, encoding):
    found = read(f"email,name\na@example.org,{name}\n".encode(encoding))
    assert found.entries[0].name == name
    assert [name in note for note in found.notes] == [True] * (encoding != "utf-8")


WESTERN = [
    "Søren Møller",
    "Renée Côté",
    "Jörg Weiß",
    "Björn Åkesson",
    "Inês Conceição",
    "Iñaki Muñoz",
    "Niccolò Calì",
    "Sigríður Þórsdóttir",
    "Seán O’Brien",
    "Mª José Díaz",
    "Päivi Määttä",
    "Anaïs Benoît",
    "Øystein Høie",
    "Anne Brontë",
    "RENÉ MÜLLER",
    "Özlem Çelik",
    "Tânia Corrêa",
    "Raúl Núñez",
]
OTHERS = {
    "cp1250": "Łukasz Wałęsa,Jiří Dvořák,Jan Kučera,Ivan Petrović,Gergő Szűcs,Ana Bălan,Adam Kamiński,Ewa Wiśniewska",
    "cp1254": "Ayşe Yılmaz,Uğur Doğan,İbrahim Kaya",
    "windows-1250": "Ewa Zięba,Jan Węgier,Ola Leśna,Jan Guźniczak,Ewa Żelazo,Jan Ćwik,Jan Śliwa,Ondřej Novak",
    "cp852": "Ewa Kołton,Adam Kamiński,Michał Nowak",
    "cp1257": "Jānis Ozols,Eglė Kazlauskaitė,Māra Ozola,Miķelis Ozols,Ēriks Ozols,Ģirts Ozols,Anna Ābola",
    "cp1251": "Иван Петров,Ян Ли",
    "cp1253": "Νίκος Παππάς",
    "cp1255": "דוד כהן",
    "cp932": "山田 太郎,林 誠",
    "gb18030": "王伟,李 娜",
    "big5": "陳大文",
    "cp949": "김민수",
    "cp850": "Björn Berg,José Müller,Ana Vázquez,Tom Ó Briain",
}


def one_person(name, encoding):
    return f"email,name\na@example.org,{name}\nb@example.org,Tom Reed\n".encode(encoding)


@pytest.mark.parametrize("name", WESTERN)
def test_a_western_name_is_right_without_asking(name):
    for encoding in ["cp1252"] if "Þ" in name else ["cp1252", "mac-roman"]:
        assert people(one_person(name, encoding))[0][1] == name


@pytest.mark.parametrize("encoding", OTHERS)
def test_another_code_page_is_refused_until_it_is_named(encoding):
    for name in OTHERS[encoding].split(","):
        assert "encoding" in refusal_of(one_person(name, encoding)).detail
        assert people(one_person(name, encoding), encoding=encoding)[0][1] == name


def test_a_name_that_two_western_code_pages_spell_differently_is_refused():
    assert "could be" in refusal_of(one_person("Luís Leite", "mac-roman")).detail


def test_a_misread_heading_is_refused():
    assert "encoding" in refusal_of("email,Статус\na@example.org,Уволен".encode("cp1251")).detail


@pytest.mark.parametrize("name", ["Micha? Wa??sa", "???? ??????", "JosÃ© MÃ¼ller", "Jos\ufffd"])
def test_a_name_that_an_earlier_save_damaged_is_an_error(name):
    assert "lost letters" in read(one_person(name, "utf-8")).entries[0].fault


def test_the_encoding_can_be_named():
    content = b"email,name\na@example.org,I\xf1aki\n"
    assert [people(content, encoding=name)[0][1] for name in ("cp1252", "windows-1250")] == ["Iñaki", "Ińaki"]
    assert {refusal_of(content, encoding=name).code for name in ("utf-8", "zip")} == {"unreadable_file"}


@pytest.mark.parametrize(
    "content",
    [
        "a@example.org\nb@example.org",
        "Our team\n\na@example.org,\nb@example.org,\n",
        "a@example.org, b@example.org",
        "'a@example.org' <a@example.org>; <b@example.org>;",
        "Email\na@example.org\nb@example.org\n",
        workbook(People={"C4": "a@example.org", "C5": "b@example.org"}),
    ],
    ids=range(6),
)
def test_a_bare_list(content):
    assert people(content) == [("a@example.org", "", "member"), ("b@example.org", "", "member")]


def test_a_list_pasted_from_a_mail_program():
    assert people('"Doe, Al" <a@example.org>; Bo <b@example.org>; "Roe, Cy" <c@example.org>') == [
        ("a@example.org", "Doe, Al", "member"),
        ("b@example.org", "Bo", "member"),
        ("c@example.org", "Roe, Cy", "member"),
    ]


def test_a_mistyped_first_address_is_not_taken_for_a_title():
    assert [email for email, _, _ in people("a@example\nb@example.org")] == ["a@example", "b@example.org"]


def test_lines_are_those_that_an_editor_or_spreadsheet_shows():
    text = 'Staff\n\nemail,notes\na@example.org,"one\ntwo"\n\nb@example.org,\n'
    assert [entry.line for entry in read(text).entries] == [4, 7]
    sheet = workbook(People={"B3": "email", "B4": "a@example.org", "B7": "b@example.org"})
    assert [entry.line for entry in read(sheet).entries] == [4, 7]


@settings(max_examples=60)
@given(
    names=st.lists(st.text("abé山 ,;|'\"\\", max_size=8).map(lambda text: f"N{text}n"), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t"),
    order=st.permutations(range(3)),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_names_in_any_dialect(names, separator, order, quoting):
    expected = [(f"p{number}@example.org", name, "admin") for number, name in enumerate(names)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    writer.writerows([row[index] for index in order] for row in [TABLE[0], *expected])
    assert people(text.getvalue()) == expected


@settings(max_examples=150)
@given(st.lists(st.sampled_from([b"email", b"a@b.org", *(bytes([byte]) for byte in b",;\t\"'\\\n\r\0<> \xe9")])))
def test_any_bytes_are_read_or_refused(pieces):
    try:
        lines = [entry.line for entry in read(b"".join(pieces)).entries]
    except Refusal as refusal:
        lines = [refusal.status]
    assert lines == sorted(lines)


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        ("", "empty_file", "empty"),
        ("name,role\nAl,admin", "no_email_column", "no email addresses"),
        ("Email,E-mail\na@example.org,b@example.org", "ambiguous_column", "“Email” and “E-mail”"),
        ("Login,Boss,Team\na@example.org,b@example.org,Ops", "ambiguous_column", "several columns"),
        ("a@example.org,Al,Sales\nb@example.org,Bo,Ops", "ambiguous_column", "No header"),
        ('email,notes\na@example.org,"oops\nb@example.org,\nc@example.org,"x"', "unreadable_file", "Line 2 opens"),
        (b"%PDF-1.7\n\0\1", "unreadable_file", "not text"),
        (workbook(People=TABLE)[:900], "unreadable_file", "damaged"),
        (b"\xd0\xcf\x11\xe0 and no more", "unreadable_file", "damaged"),
        (workbook(Staff=TABLE, Leavers=TABLE), "ambiguous_sheet", "“Staff” and “Leavers”"),
    ],
    ids=range(10),
)
def test_what_cannot_be_told_is_refused_with_its_cause(content, code, cause):
    refusal = refusal_of(content)
    assert refusal.code == code
    assert cause in refusal.detail


def test_the_limits():
    rows = "email\n" + "a@example.org\n" * 100_000
    assert len(read(rows).entries) == 100_000
    assert refusal_of(rows + "b@example.org").code == "too_many_rows"
    assert refusal_of(b" " * (20 * 1024 * 1024 + 1)).code == "too_large"


@pytest.mark.parametrize("corner", ["XFD1048576", "H1000000"])
def test_a_huge_sparse_sheet_is_refused(corner):
    refusal = refusal_of(workbook(People={"A1": "a@example.org", corner: "stray"}))
    assert (refusal.status, "stray cells" in refusal.detail) == (413, True)


def bomb(mebibytes):
    packed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(People=TABLE))) as real,
        zipfile.ZipFile(packed, "w", 8, compresslevel=1) as fake,
    ):
        for name in real.namelist():
            if "sheet1" not in name:
                fake.writestr(name, real.read(name))
        with fake.open("xl/worksheets/sheet1.xml", "w") as sheet:
            sheet.write(b'<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>')
            for _ in range(mebibytes):
                sheet.write(b"a" * 1024 * 1024)
            sheet.write(b"</t></is></c></row></sheetData></worksheet>")
    return packed.getvalue()


def test_a_workbook_that_unpacks_to_something_huge_is_refused_even_if_it_understates_its_size():
    honest = bomb(300)
    assert "unpacks to more" in refusal_of(honest).detail
    lying = bytearray(honest)
    struct.pack_into("<I", lying, lying.rindex(b"PK\x01\x02") + 24, 1000)
    assert refusal_of(bytes(lying)).code in ("too_large", "unreadable_file")
