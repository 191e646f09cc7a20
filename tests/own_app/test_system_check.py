"""What cannot be scoped stops the server from starting."""

import shutil

import pytest
from django.contrib import admin
from django.db import models
from django.test.utils import isolate_apps
from rest_framework import serializers, viewsets
from rest_framework.decorators import action

from tenancy.models import Membership, Tenant, TenantModel, User
from tenancy.rest.views import HubView
from tenancy.rest.viewsets import TenantSerializer, TenantViewSet
from tenancy.sites import bench_site
from tenancy.sites.tenant_admin import TenantAdmin
from tenancy.system_check import admin_problems, check_team_apps, model_problems, view_problems
from tests.billing.models import Customer, Invoice
from tests.support.environment import PROJECT


def only(problems):
    (problem,) = problems
    return problem


def test_the_example_passes():
    assert check_team_apps() == []


@pytest.mark.parametrize(
    ("option", "value", "named"),
    [
        ("inlines", [admin.TabularInline], "inlines"),
        ("raw_id_fields", ["customer"], "raw_id_fields"),
        ("autocomplete_fields", ["customer"], "autocomplete_fields"),
        ("actions_row", ["approve"], "actions_row"),
        ("actions", ["delete_selected"], "actions"),
        ("list_editable", ["paid"], "list_editable"),
        ("list_filter", ["customer__name"], "customer__name"),
        ("list_filter", [("customer", admin.RelatedFieldListFilter)], "RelatedFieldListFilter"),
        ("search_fields", ["approver__user__email"], "approver__user__email"),
        ("get_queryset", lambda self, request: Invoice.objects.all(), "get_queryset"),
    ],
)
def test_admin_options_that_would_leak(option, value, named):
    assert named in next(admin_problems(type("Leaky", (TenantAdmin,), {option: value})(Invoice, bench_site)))


def test_unscoped_admins():
    for unscoped in (
        admin.ModelAdmin(Invoice, bench_site),
        TenantAdmin(Invoice, admin.site),
        TenantAdmin(User, bench_site),
    ):
        assert "not scoped" in only(admin_problems(unscoped))


@pytest.mark.parametrize(
    ("field", "message"),
    [
        (lambda: models.SlugField(unique=True), "unique across all benches"),
        (lambda: models.SlugField(primary_key=True), "unique across all benches"),
        (lambda: models.ForeignKey(User, models.CASCADE), "would offer every tenancy.User"),
        (lambda: models.ForeignKey(Tenant, models.CASCADE), "would offer every tenancy.Tenant"),
        (lambda: models.ForeignKey(Customer, models.PROTECT), "RESTRICT"),
        (lambda: models.ForeignKey(Membership, models.RESTRICT), "SET_NULL"),
        (models.FileField, "files"),
    ],
)
def test_fields_that_would_leak(field, message):
    with isolate_apps("tests.billing"):
        model = type("Leaky", (TenantModel,), {"__module__": "tests.billing.models", "thing": field()})
        assert message in only(model_problems(model))


def test_views_that_would_leak():
    def problem(base=TenantViewSet, under_tenant=True, **attributes):
        view = type("Leaky", (base,), {"queryset": Invoice.objects.all(), **attributes})
        return next(view_problems(view, under_tenant=under_tenant))

    def serializer(base=TenantSerializer, **fields):
        meta = type("Meta", (), {"model": Invoice, "fields": ["id", *fields]})
        return type("Leaky", (base,), {"Meta": meta, **fields})

    def approve(self, request):
        raise NotImplementedError

    assert "Use TenantViewSet" in problem(viewsets.ModelViewSet)
    assert "admits outsiders" in problem(HubView, queryset=None)
    assert "belongs in tenant_routes" in problem(under_tenant=False)
    assert "`approve`" in problem(approve=action(detail=True)(approve))
    assert "must be a TenantSerializer" in problem(serializer_class=serializer(serializers.ModelSerializer))
    assert "nested" in problem(serializer_class=serializer(customer=serializers.Serializer()))
    assert "another bench's id" in problem(serializer_class=serializer(customer_id=serializers.IntegerField()))
    address = serializers.CharField(source="approver.user.email", read_only=True)
    assert "hub's own rows" in problem(serializer_class=serializer(address=address))


def test_an_app_outside_the_project_migrates_and_is_checked_at_start(deployment, tmp_path):
    app = tmp_path / "apps" / "billing"
    shutil.copytree(PROJECT / "tests/billing", app, ignore=shutil.ignore_patterns("migrations", "__pycache__"))
    deployment.settings |= {"WORKBENCH_EXTRA_APPS": "billing", "PYTHONPATH": str(app.parent)}
    deployment.run("makemigrations", "billing")
    assert "Applying billing.0001_initial... OK" in deployment.run("migrate")
    (app / "admin.py").write_text(
        "from django.contrib import admin\nfrom tenancy.sites import bench_site\nfrom .models import Invoice\n"
        "bench_site.register(Invoice, admin.ModelAdmin)\n"
    )
    refused = deployment.attempt("serve")
    assert refused.returncode == 1
    assert "(tenancy.E001) It is not scoped to a bench" in refused.stderr
