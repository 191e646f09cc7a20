-- Adds to the data set: 20,000 benches under the root, a bench with one child, and a bench of 100,000 people.
INSERT INTO tenancy_tenant (id, kind, name, folded_name, slug, parent_id)
  SELECT pg_temp.id('tnt', 1000000 + n), 'bench', 'Wide ' || n, 'wide ' || n, 'wide-' || n,
    CASE WHEN n = 1 THEN pg_temp.id('tnt', 3) ELSE (SELECT id FROM tenancy_tenant WHERE parent_id IS NULL) END
  FROM generate_series(1, 20001) n;
INSERT INTO tenancy_membership (id, tenant_id, user_id, role, status)
  SELECT pg_temp.id('prn', 1000000 + n), pg_temp.id('tnt', 1000000 + n), pg_temp.id('usr', 1 + n % 20000), 'member', 'active'
  FROM generate_series(1, 20001) n;
INSERT INTO tenancy_user (id, name, folded_name, email, password, provisioned)
  SELECT pg_temp.id('usr', 2000000 + n), 'Crowd ' || n, 'crowd ' || n, 'crowd' || n || '@example.com', '!', true
  FROM generate_series(1, 100000) n;
INSERT INTO tenancy_membership (id, tenant_id, user_id, role, status)
  SELECT pg_temp.id('prn', 2000000 + n), pg_temp.id('tnt', 4), pg_temp.id('usr', 2000000 + n), 'member', 'active'
  FROM generate_series(1, 100000) n;
