-- Gives the bench "acme" a directory of 100,000 members. The first 50,000 are in its one group.
CREATE TEMP TABLE people AS
  SELECT n, left(md5(n::text), 24) AS key, 'bulk' || n || '@acme.example' AS email, t.id AS tenant
  FROM generate_series(1, 100000) n, tenancy_tenant t WHERE t.slug = 'acme';

-- Each new row is a copy of one that SCIM made, so a new column needs no change here.
CREATE PROCEDURE pg_temp.copy_rows(name text, model text, changes text, how_many int) LANGUAGE plpgsql AS $$ BEGIN
  EXECUTE format(
    'INSERT INTO %1$I SELECT new.* FROM (SELECT * FROM %1$I WHERE %2$s LIMIT 1) model, people,
       jsonb_populate_record(NULL::%1$I, to_jsonb(model) || jsonb_build_object(%3$s)) new WHERE n <= %4$s', name, model, changes, how_many);
END $$;
CALL pg_temp.copy_rows('tenancy_user', $$email LIKE '%@acme.example'$$,
  $$'id', 'usr_' || key, 'email', people.email$$, 100000);
CALL pg_temp.copy_rows('tenancy_membership', $$role = 'member'$$,
  $$'id', 'prn_' || key, 'user_id', 'usr_' || key$$, 100000);
CALL pg_temp.copy_rows('scim_scimuser', 'true',
  $$'id', 'scu_' || key, 'member_id', 'prn_' || key, 'user_name', email, 'address', email, 'external_id', 'bulk' || n,
    'display_name', 'bulk ' || n$$, 100000);
INSERT INTO scim_scimemail (user_id, tenant_id, value, type, "primary")
  SELECT 'scu_' || key, tenant, email, 'work', true FROM people;
INSERT INTO scim_scimgroupmember (group_id, user_id)
  SELECT group_id, 'scu_' || key FROM people, scim_scimgroup WHERE n <= 50000;
INSERT INTO tenancy_groupmember (group_id, principal_id, tenant_id, created_at)
  SELECT group_id, 'prn_' || key, tenant, now() FROM people, scim_scimgroup WHERE n <= 50000;
