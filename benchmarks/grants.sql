-- Each large tenant gets three groups of three grants, and four grants for each role. Its first ten members, who include
-- the callers, are each in two groups and hold a grant of their own.
CALL pg_temp.default_to_empty('tenancy_group');
CALL pg_temp.default_to_empty('tenancy_groupmember');
CALL pg_temp.default_to_empty('tenancy_grant');
CREATE TEMP VIEW groups AS SELECT t AS tenant, t * 3 + g AS n, g FROM generate_series(1, 500) t, generate_series(0, 2) g;
CREATE TEMP VIEW first_seats AS SELECT * FROM seats WHERE tenant <= 500 AND (n - 1) % 55 < 10;

INSERT INTO tenancy_group (id, tenant_id, name, folded_name)
  SELECT pg_temp.id('grp', n), pg_temp.id('tnt', tenant), 'Group ' || g, 'group ' || g FROM groups;
INSERT INTO tenancy_groupmember (group_id, principal_id, tenant_id)
  SELECT pg_temp.id('grp', groups.n), pg_temp.id('prn', s.n), pg_temp.id('tnt', tenant)
  FROM first_seats s JOIN groups USING (tenant) WHERE g <> s.n % 3;
INSERT INTO tenancy_grant (id, tenant_id, group_id, effect, action, resource)
  SELECT pg_temp.id('grt', n * 3 + k), pg_temp.id('tnt', tenant), pg_temp.id('grp', n), 'allow',
    (ARRAY['approve', 'export', 'write'])[k + 1], 'project:' || n || ':*'
  FROM groups, generate_series(0, 2) k;
INSERT INTO tenancy_grant (id, tenant_id, role, effect, action, resource)
  SELECT pg_temp.id('grt', 100000 + t * 8 + k), pg_temp.id('tnt', t), (ARRAY['admin', 'member'])[k % 2 + 1],
    (ARRAY['allow', 'deny'])[k / 4 + 1], 'approve', 'report:' || k || '*'
  FROM generate_series(1, 500) t, generate_series(0, 7) k;
INSERT INTO tenancy_grant (id, tenant_id, principal_id, effect, action, resource)
  SELECT pg_temp.id('grt', 200000 + n), pg_temp.id('tnt', tenant), pg_temp.id('prn', n), 'allow', 'sign', 'contract:' || n
  FROM first_seats;
