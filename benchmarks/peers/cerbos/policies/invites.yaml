apiVersion: api.cerbos.dev/v1
resourcePolicy:
  version: default
  resource: invites
  rules:
    - actions: [manage]
      effect: EFFECT_ALLOW
      roles: [admin]
