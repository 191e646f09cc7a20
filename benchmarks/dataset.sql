-- Views of the data set that every contender loads. :scale multiplies 2,000 tenants, 20,000 people and 50,000
-- memberships. A quarter of the tenants have 55 members and the rest 15; the first member of each is its admin.
CREATE TEMP VIEW people AS
  SELECT n, 'user' || n AS name, 'user' || n || '@example.com' AS email, md5('tok' || n) AS token
  FROM generate_series(1, 20000 * :scale) n;
CREATE TEMP VIEW tenants AS
  SELECT n, 'Tenant ' || n AS name, 'tenant-' || n AS slug FROM generate_series(1, 2000 * :scale) n;
CREATE TEMP VIEW seats AS
  SELECT i + 1 AS n, i % (20000 * :scale) + 1 AS person,
    CASE WHEN i < large THEN i / 55 + 1 ELSE (i - large) / 15 + 500 * :scale + 1 END AS tenant,
    CASE WHEN i < large THEN i % 55 ELSE (i - large) % 15 END = 0 AS is_admin
  FROM generate_series(0, 50000 * :scale - 1) i, (SELECT 27500 * :scale AS large) sizes;
