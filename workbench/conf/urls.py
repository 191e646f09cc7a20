"""Reads settings that are URLs, and may hold a password."""

import ipaddress
import re
from urllib.parse import quote, urlsplit

from workbench.conf.environment import Environment, fail

_CREDENTIALS = re.compile(r"(?<=://)[^/?]*(?=@)")
_ENCODING = (
    "a / or ? in the user name or password needs percent-encoding. Write / as %2F, ? as %3F, @ as %40 and % as %25."
)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def url_with_secret(env: Environment, name: str) -> str:
    """The URL, with its credentials percent-encoded. Where their end is ambiguous, start-up stops."""
    text = _CREDENTIALS.sub(lambda found: quote(found[0], safe="%:"), env.text(name), count=1)
    try:
        url = urlsplit(text)
    except ValueError:
        fail(name, _ENCODING if "@" in text else "this is not a URL. Check its brackets.")
    # An option's value may hold an @, as in `?user=hub@corp`, but only once the URL has had its path.
    option_may_hold_it = url.path and all("=" in option.partition("@")[0] for option in url.query.split("&"))
    if "@" in url.path + url.fragment or ("@" in url.query and not option_may_hold_it):
        fail(name, _ENCODING)
    return text
