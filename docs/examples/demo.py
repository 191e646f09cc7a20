"""Starts Ledger, the example product, beside a hub of made-up people. Both forget everything when you stop them."""

import argparse
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import requests

HERE = Path(__file__).resolve().parent
MANAGE = [sys.executable, HERE.parents[1] / "manage.py"]
KEPT_VARIABLES = ("PATH", "HOME", "LANG", "LC_", "TERM", "TMP", "PYTHON", "SYSTEMROOT")
PEOPLE = {
    "mina@demo.example.com": "owns Acme, which is on the Pro plan",
    "tom@demo.example.com": "is an admin of Acme, so he chooses who is in Billing",
    "lena@demo.example.com": "is in Acme's Billing group, and in a second organization",
    "ravi@demo.example.com": "is a plain member of Acme",
    "owner@example.com": "operates the hub",
}
SET_PASSWORDS = """
for user in User.objects.filter(email__in={addresses}):
    user.set_password({password!r})
    user.save()
"""


def manage(*arguments):
    result = subprocess.run([*MANAGE, *arguments], capture_output=True, text=True)
    return sys.exit(result.stderr) if result.returncode else result.stdout.strip()


def start(stack, name, command, url):
    process = stack.enter_context(subprocess.Popen(command))
    stack.callback(process.terminate)
    while process.poll() is None:
        with suppress(requests.ConnectionError):
            requests.get(url, timeout=30)
            return process
        time.sleep(0.2)
    sys.exit(f"{name} did not start.")


def set_up_hub(hub, token):
    def call(method, path, **body):
        headers = {"Authorization": f"Bearer {token}"}
        answer = requests.request(method, f"{hub}/api/{path}", json=body or None, headers=headers, timeout=30)
        answer.raise_for_status()
        return answer.content and answer.json()

    root = f"tenants/{call('GET', 'tenants/acme')['parentId']}"
    call("PATCH", root, name="Ledger")
    unused = dict.fromkeys(["workbenches", "children", "connections", "catalog", "tokens"], "off")
    call("PATCH", "branding", name="Ledger", color="#0f766e", benchWord="organization", sections=unused)

    # Defined once at the root, the group appears in every organization, which fills it with its own people.
    billing = call("POST", f"{root}/groups", name="Billing", inherit=True)["id"]
    call("POST", f"{root}/grants", groupId=billing, effect="allow", action="manage", resource="invoice:*")
    [lena] = call("GET", "tenants/acme/members?q=lena")["data"]
    call("PUT", f"tenants/acme/groups/{billing}/members/{lena['id']}")

    pro = {"policy": "workbench.v1.Entitlements", "value": '{"seats": 25, "features": ["reports"]}'}
    call("POST", "plans", name="pro", policies=[pro])
    call("POST", "tenants/acme/plan", name="pro")


def run(stack, hub_port, port):
    hub, product = f"http://127.0.0.1:{hub_port}", f"http://127.0.0.1:{port}/"
    folder = stack.enter_context(tempfile.TemporaryDirectory())
    # Keeps clear of any real hub that the shell, or a .env file in this folder, is set up for.
    for name in [name for name in os.environ if not name.startswith(KEPT_VARIABLES)]:
        del os.environ[name]
    stack.callback(os.chdir, Path.cwd())
    os.chdir(folder)
    os.environ.update(WORKBENCH_DATA_DIR=f"{folder}/hub", WORKBENCH_PORT=str(hub_port))

    print("Making the example data…", flush=True)
    password = f"demo-{secrets.token_hex(4)}"
    manage("seed")
    manage("shell", "--command", SET_PASSWORDS.format(addresses=list(PEOPLE), password=password))
    addresses = [f"--redirect-uri={product}callback", f"--home-url={product}", f"--post-logout-redirect-uri={product}"]
    os.environ.update(line.split("=", 1) for line in manage("app", "create", "Ledger", *addresses).splitlines())
    token = manage("token", "create", "--partner", "--name", "Demo")

    server = start(stack, "The hub", [*MANAGE, "dev"], f"{hub}/healthz")
    set_up_hub(hub, token)
    flask = [sys.executable, "-m", "flask", "--app", HERE / "product/app.py", "run", "--port", str(port)]
    start(stack, "Ledger", flask, product)

    print(f"\nOpen {product} and sign up, or sign in with the password {password} as:")
    print(*(f"  {address:24} {who}" for address, who in PEOPLE.items()), sep="\n")
    print("Mail is printed here. Ctrl-C stops both servers.\n", flush=True)
    server.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hub-port", type=int, default=8000)
    parser.add_argument("--port", type=int, default=3000)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        run(stack, **vars(parser.parse_args()))
