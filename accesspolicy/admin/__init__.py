from accesspolicy.admin import bench_settings, invites, members, own_account, partner_tokens, tree, who_can_join

__all__ = ["bench_settings", "invites", "members", "own_account", "partner_tokens", "tree", "who_can_join"]
