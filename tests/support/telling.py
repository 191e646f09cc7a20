import re
from html import unescape

from django.utils.html import strip_tags


def text_of(response):
    return " ".join(unescape(strip_tags(response.content.decode())).split())


def agreeing(response, **values):
    """What a browser posts from a form that has told its consequences."""
    return {"told": re.search(r'name="told" value="(\w+)"', response.content.decode())[1], **values}
