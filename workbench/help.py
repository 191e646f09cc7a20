"""The list of commands that `workbench --help` prints."""

from django.conf import settings
from django.core.management import get_commands, load_command_class

GROUPS = {
    "Run the hub": "dev serve worker setup seed branding doctor mail backup restore rotate-keys",
    "People and benches": "user tenant member invite access-policy import-members imports export",
    "Access": "token grant explain mfa audit",
    "Plans and limits": "plan policy",
    "Sharing": "workbench trust share",
    "Integrations": "webhook provider credential catalog",
}
# Exists only to point at `setup`.
_HIDDEN = {"createsuperuser"}


def _summary(app: str, name: str) -> str:
    return str(load_command_class(app, name).help).partition(". ")[0].rstrip(".")


def overview(program: str) -> str:
    hub_apps = {"workbench", *settings.HUB_APPS}
    commands = {name: app for name, app in sorted(get_commands().items()) if app in hub_apps and name not in _HIDDEN}
    groups = {title: [name for name in names.split() if name in commands] for title, names in GROUPS.items()}
    groups["More"] = [name for name in commands if not any(name in names for names in groups.values())]
    width = max(map(len, commands))
    lines = [f"Usage: {program} COMMAND [OPTIONS]", f"`{program} COMMAND --help` describes one."]
    for title, names in groups.items():
        if names:
            lines += ["", title, *(f"  {name:<{width}}  {_summary(commands[name], name)}" for name in names)]
    return "\n".join([*lines, "", "Django's own also work, such as check, migrate, makemigrations and shell."])
