"""The example product, started as `make demo` starts it, in a real browser."""

import re
import sqlite3
import sys
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.support.cast import PASSWORD
from tests.support.environment import PROJECT, free_port
from tests.support.server import Deployment, eventually


@pytest.fixture(scope="module")
def demo(chromium, tmp_path_factory):
    demo, port = Deployment(tmp_path_factory.mktemp("demo"), [sys.executable]), free_port()
    demo.spawn(
        PROJECT / "docs/examples/demo.py", f"--hub-port={demo.port}", f"--port={port}", TMPDIR=str(demo.directory)
    )
    try:
        eventually(lambda: demo.process.poll() is not None or "Ctrl-C stops both" in demo.log, 180)
        assert demo.process.poll() is None, demo.log
        demo.product, demo.password = f"http://127.0.0.1:{port}/", re.search(r"password (demo-\w+)", demo.log)[1]
        yield demo
    finally:
        demo.stop()
    assert "Traceback" not in demo.log


@pytest.fixture
def sign_in(demo, new_browser):
    def sign_in(name, organization=None):
        page = new_browser(demo)
        page.goto(demo.product)
        follow(page, "Sign in")
        enter_password(demo, page, f"{name}@demo.example.com")
        if organization:
            page.get_by_role("link").filter(has=page.get_by_text(organization, exact=True)).click()
        expect(page).to_have_url(demo.product)
        return page

    return sign_in


def enter_password(demo, page, address):
    page.get_by_label("Email").fill(address)
    page.get_by_label("Password", exact=True).fill(demo.password)
    page.get_by_role("button", name="Sign in", exact=True).click()


def follow(page, link):
    page.get_by_role("link", name=link, exact=True).first.click()


def heading(page):
    return expect(page.get_by_role("heading", level=1))


def sign_up(demo, page, address):
    page.get_by_label("Your name").fill("A Newcomer")
    page.get_by_label("Email").fill(address)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Create account").click()
    page.goto(demo.mailed_link(address))
    page.get_by_role("button", name="Confirm").click()


def test_from_signup_to_people_and_back_and_out(demo, new_browser):
    page = new_browser(demo)
    page.goto(demo.product)
    follow(page, "Sign up")
    sign_up(demo, page, "founder@example.com")
    page.get_by_label("Organization name").fill("Initech")
    page.get_by_role("button", name="Create and continue").click()
    heading(page).to_have_text("Initech")
    expect(page.get_by_text("founder@example.com, with the role owner")).to_be_visible()
    follow(page, "Reports")
    heading(page).to_have_text("Reports are not in your plan")

    follow(page, "People")
    expect(page).to_have_url("/t/initech/members/")
    expect(page.locator("html")).not_to_contain_text("Workbench")
    follow(page, "Back to Ledger")
    heading(page).to_have_text("Initech")

    page.get_by_role("button", name="Sign out").click()
    follow(page, "Sign in")
    expect(page.get_by_label("Password", exact=True)).to_be_visible()


def test_from_an_invite_to_the_product_until_removal(demo, sign_in, new_browser):
    mina = sign_in("mina")
    follow(mina, "People")
    follow(mina, "Invite people")
    mina.get_by_role("button", name="Create invite link").click()
    mina.get_by_role("button", name="Copy").click()
    expect(mina.get_by_role("button", name="Copied")).to_be_visible()

    page = new_browser(demo)
    page.goto(mina.evaluate("navigator.clipboard.readText()"))
    follow(page, "Create an account")
    expect(page.locator("html")).not_to_contain_text("Workbench")
    sign_up(demo, page, "invited@example.com")
    expect(page).to_have_url(demo.product)
    heading(page).to_have_text("Acme")
    follow(page, "Reports")
    expect(page.get_by_text("Your plan includes reports")).to_be_visible()
    follow(page, "Payouts")
    heading(page).to_have_text("You may not manage payouts")

    [member] = mina.request.get("/api/tenants/acme/members?q=invited").json()["data"]
    mina.goto(f"/t/acme/members/{member['id']}/remove/")
    mina.get_by_role("button", name="Remove").click()
    expect(mina).to_have_url("/t/acme/members/")
    page.reload()
    heading(page).to_have_text("Welcome to Ledger")


def test_billing_sees_invoices_only_in_the_organization_where_it_is_billing(sign_in):
    lena = sign_in("lena", "Acme")
    follow(lena, "Invoices")
    expect(lena.get_by_role("cell", name="$")).to_have_count(3)
    follow(lena, "Switch organization")
    lena.get_by_role("link", name="Launch Team").click()
    heading(lena).to_have_text("Launch Team")
    assert [row["tenantName"] for row in lena.request.get("/api/me/app-sign-ins").json()["data"]] == ["Launch Team"]
    follow(lena, "Invoices")
    heading(lena).to_have_text("Invoices of Launch Team")
    expect(lena.get_by_text("none for you to see")).to_be_visible()


def test_another_member_sees_no_invoice(sign_in):
    ravi = sign_in("ravi", "Acme")
    follow(ravi, "Invoices")
    expect(ravi.get_by_text("none for you to see")).to_be_visible()


def test_an_expired_token_is_renewed_without_a_page(demo, sign_in):
    mina = sign_in("mina")
    [database] = demo.directory.glob("*/ledger.sqlite3")
    with closing(sqlite3.connect(database, isolation_level=None)) as ledger:
        ledger.execute("UPDATE sessions SET tokens = json_set(tokens, '$.expires_at', 0)")
        follow(mina, "Payouts")
        heading(mina).to_have_text("Payouts")
        assert ledger.execute("SELECT count(*) FROM sessions WHERE tokens ->> 'expires_at' > 0").fetchone() == (1,)


def test_an_operator_defines_billing_once_and_a_customers_admin_fills_it(demo, sign_in, new_browser):
    lena, ravi = sign_in("lena", "Acme"), sign_in("ravi", "Acme")
    operator = new_browser(demo)
    operator.goto("/t/workbench/groups/")
    enter_password(demo, operator, "owner@example.com")
    # The demo comes with the group, so first take it away.
    follow(operator, "Open")
    operator.locator("a[href='delete/']").click()
    operator.get_by_role("button", name="Delete group").click()
    operator.get_by_label("I understand").check()
    operator.get_by_role("button", name="Delete group").click()
    expect(operator.get_by_text("No groups yet")).to_be_visible()
    follow(lena, "Invoices")
    expect(lena.get_by_text("none for you to see")).to_be_visible()

    follow(operator, "New group")
    operator.get_by_label("Name").fill("Billing")
    operator.get_by_label("Use it in every").check()
    operator.get_by_role("button", name="Create group").click()
    follow(operator, "Add a permission")
    operator.get_by_label("Action").fill("manage")
    operator.get_by_label("Resource").fill("invoice:*")
    operator.get_by_role("button", name="Add permission").click()
    heading(operator).to_have_text("Billing")

    tom = sign_in("tom", "Acme")
    for link in "People", "Groups", "Open":
        follow(tom, link)
    expect(tom.get_by_text("May manage any invoice")).to_be_visible()
    tom.get_by_label("Add a member").fill("lena@demo.example.com")
    tom.get_by_role("button", name="Add to group").click()
    expect(tom.get_by_text("Lena Vogel is in Billing")).to_be_visible()

    lena.reload()
    expect(lena.get_by_role("cell", name="$")).to_have_count(3)
    follow(ravi, "Invoices")
    expect(ravi.get_by_text("none for you to see")).to_be_visible()
