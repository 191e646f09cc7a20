from django.apps import AppConfig
from django.db.models.signals import post_delete


class ChatConfig(AppConfig):
    name = "sharing.chat"

    def ready(self) -> None:
        from sharing.chat.deleted_authors import on_account_deleted

        post_delete.connect(on_account_deleted, sender="tenancy.User")
