INSERT INTO auth_user (id, username, email, password, first_name, last_name, is_active, is_staff, is_superuser, date_joined)
  SELECT n, name, email, '!', '', '', true, false, false, now() FROM people;
INSERT INTO authtoken_token (key, user_id, created) SELECT token, n, now() FROM people;
INSERT INTO organizations_organization (id, name, slug, is_active, created, modified)
  SELECT n, name, slug, true, now(), now() FROM tenants;
INSERT INTO organizations_organizationuser (id, organization_id, user_id, is_admin, created, modified)
  SELECT n, tenant, person, is_admin, now(), now() FROM seats;
