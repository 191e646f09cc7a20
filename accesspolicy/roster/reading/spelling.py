"""Tells a Western name from the letters that another code page's bytes turn into.

A file in a code page does not say which. It is read as Western, and refused if a name then has a spelling that no
Western language has. The comments beside `_ODD_SPELLING` show names as they were meant.
"""

import regex

_VOWEL = "[aeiouyáéíóú]"
_FOREIGN = r"[^\x00-\x7f]"

_ALPHABETS = [
    set(letters)
    for letters in (
        "àâæçéèêëîïôœùûüÿ",  # French
        "äöüßéèëï",  # German, Dutch
        "áéíóúüñçàèïòìù",  # Spanish, Catalan, Italian, Gaelic
        "áàâãçéêíóôõúü",  # Portuguese
        "æøåäöéü",  # Danish, Norwegian, Swedish, Finnish
        "áéíóúýþæöð",  # Icelandic
        "áéíóúäöüšž",  # The letters that Central European Windows has in the same places
    )
]
_PUNCTUATION = regex.compile(
    r"""\xa0(?!\p{Ll}) | \xa0(?=(?:d[aeiou]s?|de[lnr]|v[ao]n|l[ae])\b) | (?<=\s)[\u2013\u2014·•](?=\s)
    | (?<!\S)[“„«\u2018](?=[A-Za-z].*[”“»\u2019]) | (?<=[A-Za-z.éë])[”“»®™](?![^\s,)])
    | (?<=\b\p{L}|[aeiou])\u2019 | (?<=\b[DdLlOo])\xb4 | [\u2019\xb4](?=\p{Lu}|s\b) | (?<=s)\u2019(?!\w)
    | (?<=\b[A-Z]\.?)[ªº](?!\w) | (?<=l)·(?=l) | (?<=[a-zé])\u2013(?=[A-Z][a-z])""",
    regex.VERBOSE,
)
_WORD = regex.compile(rf"(?:[A-Za-z]|{_FOREIGN})+")
_ODD_CASE = regex.compile(
    rf"""(?<!^(?=[hnt])|^M(?=c))\p{{Ll}} (?={_FOREIGN})\p{{Lu}} | (?={_FOREIGN})(?!ß)\p{{Ll}} \p{{Lu}}    # JosÈ, éR
    | \p{{Lu}} (?={_FOREIGN})\p{{Lu}} (?!ß)\p{{Ll}}                              # MŸller
    """,
    regex.VERBOSE,
)
_ODD_SPELLING = regex.compile(
    rf"""^{_FOREIGN}{{2,}}$ | {_FOREIGN}{{4}}                 # Иван, 山田
    | è(?:{_VOWEL}|k) | [aeoáí]è | iè$                       # Kučera, Kovač
    | [ìù]. | [aeou]ò | iò. | [aeiou][øæ] | ø[aou]                 # Němec, Soňa, Jiří, Petrović
    | ñ(?!{_VOWEL}) | œ(?![uhl]) | ê[bdkp] | ê.*(?:[csr]z|sk[ia]) # Kamiński, Wiśniewski, Dębski
    | õ(?!e) | (?<![ao]|br)û | (?<![aeiou])ã(?![oei])        # Gergő, Szűcs, Bălan
    | â.*[ir]s$ | w.*ú | [ou]ú | aú(?:k|$) | [^aeiou]î  # Jānis, and Wiśniewski read as Mac
    | (?<!{_VOWEL})ç(?![aeiouãõéèüö]|$) | (?<![aeiouy]|ront)ë    # Bērziņa, Eglė
    | â(?!n[^a]|m|t[er]|ch|l[eo]|ge) | [aei]í[ei] | iï | ^ã  # Māra, Miķelis, Viļums, Ģirts
    | iê | ê(?:c(?!h)|g|s[ek]) | dø[ei] | [bp]øe[mt] | jæ$ | ^æ[mw] | ^œl  # Zięba, Węgier, Ondřej, Ćwik
    | [ey]ú(?![ld]) | aú(?:$|[cn]) | iúk | [eiouy]ü | aü(?!l) | ^ø(?:[bm]|el|y[^sv])  # Leśna and Żmija, read as Mac
    | [aeiouy]à. | à[aeokyw] | [ae]à$ | [aeiouy]ä(?:ski|cz) | [eo]ä$  # Kołton and Kamiński, saved by DOS
    | [^aeiouáéíóú]š[^aeiouáéíóú]                            # Björn, saved on a Mac
    """,
    regex.VERBOSE,
)
# Turkish has its own letters where Icelandic has these.
_ICELANDIC_LETTER = regex.compile("[þðý]")
_ICELANDIC_NAME = regex.compile(r"[áéíóúæ]|s[oe]n\b")
_SMALL_INITIAL = regex.compile(rf"(?<!\S)(?={_FOREIGN})\p{{Ll}}\w|(?<!\S)à\s\p{{Lu}}")
_OTHER_SCRIPT = regex.compile(rf"{_FOREIGN}{{4}}")


def is_western_name(name: str) -> bool:
    if name.isascii():
        return True
    if _SMALL_INITIAL.search(name) and not name.islower():
        return False
    if _ICELANDIC_LETTER.search(name.lower()) and not _ICELANDIC_NAME.search(name.lower()):
        return False
    return all(word.isascii() or _is_western_word(word) for word in _WORD.findall(_PUNCTUATION.sub(" ", name)))


def _is_western_word(word: str) -> bool:
    letters = {letter for letter in word.lower() if not letter.isascii()}
    in_one_alphabet = any(letters <= alphabet for alphabet in _ALPHABETS)
    return in_one_alphabet and not _ODD_CASE.search(word) and not _ODD_SPELLING.search(word.lower())


def is_western_heading(heading: str) -> bool:
    """Less strict, since a heading may hold any symbol."""
    return not _OTHER_SCRIPT.search(heading)
