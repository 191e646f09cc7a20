from tenancy.sites import account_site, bench_site, operator_site
from tenancy.sites.pages import Page


@account_site.page
@bench_site.page
@operator_site.page
class SwitcherSearch(Page):
    route = "switcher/"
    name = "switcher"
    template_name = "site/switcher_search.html"
