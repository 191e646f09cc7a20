from django.apps import AppConfig


class SharingConfig(AppConfig):
    name = "sharing"

    def ready(self) -> None:
        from sharing.checks import decide_on_rooms
        from sharing.room_mates import room_mates
        from tenancy import directory
        from tenancy.authz.checks import OWN_GATES

        directory.room_mate_finders.append(room_mates)
        OWN_GATES["workbench:tnt_"] = decide_on_rooms
