"""`<principal:…>` in a route matches only a member's id, which leaves words such as `import` to other routes."""

from django.urls.converters import StringConverter, register_converter


class PrincipalId(StringConverter):
    regex = "prn_[^/]*"


register_converter(PrincipalId, "principal")
