from django.apps import AppConfig


class SharingConfig(AppConfig):
    name = "sharing"

    def ready(self) -> None:
        from sharing.checks import decide_on_rooms
        from tenancy.authz.checks import OWN_GATES

        OWN_GATES["workbench:tnt_"] = decide_on_rooms
