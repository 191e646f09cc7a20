-- On top of the data set: tenant-1 gets 100,000 members, 1,000 grants, 10,000 invites and a million audit events, and
-- sits at the bottom of a chain 32 deep. Person 1, its admin, joins 500 more benches.
INSERT INTO tenancy_tenant (id, kind, name, slug, parent_id)
  SELECT pg_temp.id('tnt', -n), 'bench', 'Level ' || n, 'level-' || n,
    CASE n WHEN 1 THEN (SELECT id FROM tenancy_tenant WHERE parent_id IS NULL) ELSE pg_temp.id('tnt', 1 - n) END
  FROM generate_series(1, 31) n;
UPDATE tenancy_tenant SET parent_id = pg_temp.id('tnt', -31) WHERE slug = 'tenant-1';

INSERT INTO tenancy_membership (id, tenant_id, user_id, role, status)
  SELECT pg_temp.id('prn', -n), pg_temp.id('tnt', 1), pg_temp.id('usr', n), 'member', 'active'
  FROM generate_series(1, 100000) n
  UNION ALL
  SELECT pg_temp.id('prn', -100000 - n), pg_temp.id('tnt', n), pg_temp.id('usr', 1), 'member', 'active'
  FROM generate_series(2, 501) n
  ON CONFLICT DO NOTHING;

INSERT INTO tenancy_grant (id, created_at, tenant_id, role, resource, action, effect)
  SELECT pg_temp.id('grt', n), clock_timestamp(), pg_temp.id('tnt', 1), 'admin',
    'project:' || n || CASE n % 2 WHEN 0 THEN ':*' ELSE '' END, 'deploy', 'allow'
  FROM generate_series(1, 1000) n;

INSERT INTO accesspolicy_invite
    (id, created_at, tenant_id, digest, role, email, max_uses, uses, expires_at, maker_kind, maker_id, maker_label)
  SELECT pg_temp.id('inv', n), clock_timestamp(), pg_temp.id('tnt', 1), md5('invite' || n), 'member',
    'guest' || n || '@example.com', 1, 0, now() + interval '7 days', 'user', pg_temp.id('usr', 1), 'user1@example.com'
  FROM generate_series(1, 10000) n;

INSERT INTO tenancy_auditevent (id, created_at, tenant_id, action, actor_kind, actor_id, actor_label, as_operator,
    target_type, target_id, target_label, before, after)
  SELECT pg_temp.id('evt', n), now() - n * interval '10 seconds', pg_temp.id('tnt', 1), 'member.updated', 'user',
    pg_temp.id('usr', 1), 'user1@example.com', false, 'membership', pg_temp.id('prn', -n % 100000),
    'user' || n % 100000 || '@example.com', '{"role": "member"}', '{"role": "admin"}'
  FROM generate_series(1, 1000000) n;
