"""Looks for a domain's TXT record."""

from django.conf import settings

from accesspolicy.sso.models import Domain
from tenancy.errors import Conflict

LOOKUP_SECONDS = 4


def has_record(domain: Domain) -> bool:
    """Refuses if no name server answers. It does not use the database."""
    # Slow to load, and most processes never need it.
    from dns import exception, name, nameserver, resolver

    servers = [nameserver.Do53Nameserver(*server) for server in settings.HUB.dns_servers]
    try:
        # The last dot keeps the machine's own search domains out of it.
        record_name = name.from_text(f"{domain.record_name}.")
        asker = resolver.Resolver(configure=not servers)
        if servers:
            asker.nameservers = servers
        answer = asker.resolve(record_name, "TXT", lifetime=LOOKUP_SECONDS)
    except (resolver.NXDOMAIN, resolver.NoAnswer):
        return False
    except exception.DNSException:
        raise Conflict("dns_unavailable", f"The name servers of {domain} did not answer. Try again later.") from None
    # Some control panels store the quotes or spaces that were pasted along with a value.
    return domain.record_value.encode() in {b"".join(record.strings).strip(b'" ') for record in answer}
