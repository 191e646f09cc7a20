from django.apps import AppConfig


class SharingConfig(AppConfig):
    name = "sharing"

    def ready(self) -> None:
        from sharing.addresses import page_for_outsider
        from sharing.checks import decide_on_rooms
        from sharing.room_mates import room_mates
        from tenancy import directory
        from tenancy.authz.checks import OWN_GATES
        from tenancy.sites.mounting import outsider_redirects

        directory.room_mate_finders.append(room_mates)
        outsider_redirects.append(page_for_outsider)
        OWN_GATES["workbench:tnt_"] = decide_on_rooms
