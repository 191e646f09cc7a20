"""The words in which directories, chat tools and HR systems say whether an account is in use."""

from accesspolicy.roster.reading.cells import plain


def _words(text: str) -> frozenset[str]:
    return frozenset(map(plain, text.split()))


YES = _words(
    "true yes y t 1 x on checked ja j wahr oui vrai sí sim verdadero verdadeiro vero waar tak да истина はい 是"
)
NO = _words("false no n f 0 off unchecked nein falsch non faux não falso nee onwaar nej nie нет ложь いいえ 否")
NOTHING = _words("null none nil n/a na never not-set 0000-00-00")

# As a heading, each of these asks a question whose answer is yes for someone to import.
ENABLED = _words(
    """active enabled activated employed allowed has-access can-sign-in can-log-in
    aktiv aktiviert actif activé activo activa habilitado ativo ativa attivo attiva
    actief aktywny aktivní активен активный активна 有効 在職 启用 在职"""
)
# And no for these.
DISABLED = _words(
    """inactive not-active disabled deactivated suspended archived blocked banned locked locked-out deleted
    soft-deleted removed revoked deprovisioned terminated expired closed left departed resigned retired offboarded
    former leaver separated deceased frozen ldap-blocked ns-account-lock block-credential block-sign-in
    bot robot service-account
    inaktiv deaktiviert gesperrt gelöscht archiviert ausgeschieden ausgetreten inactif désactivé suspendu bloqué
    supprimé archivé inactivo inactiva desactivado deshabilitado suspendido bloqueado eliminado baja inativo
    desativado suspenso inattivo disattivato disabilitato sospeso bloccato inactief uitgeschakeld geblokkeerd
    nieaktywny zablokowany неактивен отключен заблокирован уволен 無効 停止 退職 禁用 停用 离职"""
)
# What a status column says besides. Slack puts roles there, Okta steps of signing in, and HR tools kinds of contract.
IN_USE = ENABLED | _words(
    """pending-user-action current live ok invited invited-member provisioned recovery password-expired password-reset
    member full-member regular-member admin owner primary-owner workspace-admin workspace-owner
    workspace-primary-owner org-admin org-owner org-primary-owner guest single-channel-guest multi-channel-guest
    employee full-time part-time permanent temporary contractor intern probation onboarding hired"""
)
OUT_OF_USE = DISABLED | _words(
    """staged app bot-user app-user service service-principal system-account machine former-employee ex-employee
    for-deletion pending-deletion marked-for-deletion deactivated-user suspended-user deleted-user"""
)

# Headings, without the words of FILLER.
STATUS = _words(
    "status statut stato situação статус состояние ステータス 状態 状态 kontostatus benutzerstatus lifecycle"
)
STATUS |= _words("active-status active-inactive account-state user-state membership-state login-state")
# These hold a status in some products, and a province or a department in others.
MAYBE_STATUS = _words("state estado état zustand type kind")
FILLER = _words(
    """is has been user account member membership employee employment worker person profile staff read only flag
    required optional currently access org organization site workspace directory ad azure entra okta google slack github
    atlassian by admin konto benutzer compte utilisateur cuenta usuario conta du de del la da do"""
)
ACCOUNT = _words("account user login")
# A heading with one of these is about something other than the account.
OTHER_SUBJECTS = _words(
    """mfa 2fa 2sv 2 two factor otp totp sso saml password sync dirsync billing license licence manager supervisor
    verification marital tax visa newsletter marketing subscription notifications mailbox archive"""
)

# The heading of a date is one of these with any of WHEN.
ENDED = DISABLED | _words(
    """suspension deactivation deletion soft-deletion removal archival lockout termination separation end
    contract-end last-day last-day-work last-working-day last-day-worked leaving exit departure resignation
    offboarding expires expiry expiration term-date valid-until active-until austritt austrittsdatum sortie"""
)
WHEN = _words("at on of date time stamp timestamp datetime since when utc fecha")
