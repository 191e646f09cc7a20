from allauth.usersessions.apps import UserSessionsConfig


class SessionListConfig(UserSessionsConfig):
    """allauth's own receiver loads every session of the person at each sign-in. `receivers` only adds the new one."""

    def ready(self) -> None:
        pass
