-- Loads the data set into a hub that has its root. Ids are as long and as scattered as real ones.
CREATE FUNCTION pg_temp.id(prefix text, n bigint) RETURNS text
  LANGUAGE sql IMMUTABLE AS $$ SELECT prefix || '_' || left(md5(prefix || n), 24) $$;

-- Rows are filled in by column name over these defaults, so a new column with an empty default needs no change here.
CREATE PROCEDURE pg_temp.default_to_empty(name regclass) LANGUAGE plpgsql AS $$
DECLARE column_ record;
BEGIN
  FOR column_ IN SELECT attname, format_type(atttypid, NULL) AS type FROM pg_attribute
      WHERE attrelid = name AND attnum > 0 AND attnotnull AND attidentity = '' LOOP
    EXECUTE format('ALTER TABLE %s ALTER %I SET DEFAULT %s', name, column_.attname, CASE column_.type
      WHEN 'boolean' THEN 'false' WHEN 'timestamp with time zone' THEN 'clock_timestamp()'
      WHEN 'integer' THEN '0' WHEN 'bigint' THEN '0' ELSE '''''' END);
  END LOOP;
END $$;
CALL pg_temp.default_to_empty('tenancy_user');
CALL pg_temp.default_to_empty('tenancy_tenant');
CALL pg_temp.default_to_empty('tenancy_membership');
CALL pg_temp.default_to_empty('tenancy_token');
CALL pg_temp.default_to_empty('oidc_appsignin');

INSERT INTO tenancy_user (id, name, folded_name, email, password, provisioned)
  SELECT pg_temp.id('usr', n), name, lower(name), email, '!', true FROM people;
INSERT INTO account_emailaddress (user_id, email, verified, "primary")
  SELECT pg_temp.id('usr', n), email, true, true FROM people;
INSERT INTO tenancy_token (id, kind, name, digest, user_id, conversations)
  SELECT pg_temp.id('tok', n), 'user', 'Benchmark', encode(sha256(token::bytea), 'hex'), pg_temp.id('usr', n), true
  FROM people;
INSERT INTO tenancy_tenant (id, kind, name, folded_name, slug, parent_id)
  SELECT pg_temp.id('tnt', n), 'bench', name, lower(name), slug, (SELECT id FROM tenancy_tenant) FROM tenants;
INSERT INTO tenancy_membership (id, tenant_id, user_id, role, status)
  SELECT pg_temp.id('prn', n), pg_temp.id('tnt', tenant), pg_temp.id('usr', person),
    CASE WHEN is_admin THEN 'admin' ELSE 'member' END, 'active'
  FROM seats;
