from django.apps import AppConfig


class SharingConfig(AppConfig):
    name = "sharing"

    def ready(self) -> None:
        from sharing.room_mates import room_mates
        from tenancy import directory

        directory.room_mate_finders.append(room_mates)
