"""Who may join a bench: the signup gate, invites and admission."""
