INSERT INTO "user" (id, name, email, "emailVerified") SELECT 'u' || n, name, email, true FROM people;
INSERT INTO session (id, token, "userId", "updatedAt", "expiresAt")
  SELECT 's' || n, token, 'u' || n, now(), now() + interval '7 days' FROM people;
INSERT INTO organization (id, name, slug, "createdAt") SELECT 't' || n, name, slug, now() FROM tenants;
INSERT INTO member (id, "organizationId", "userId", role, "createdAt")
  SELECT 'm' || n, 't' || tenant, 'u' || person, CASE WHEN is_admin THEN 'admin' ELSE 'member' END, now() FROM seats;
INSERT INTO "oauthClient" (id, "clientId", "clientSecret", "redirectUris", "grantTypes", "tokenEndpointAuthMethod")
  VALUES ('product', 'product', translate(encode(sha256('secret'), 'base64'), '+/=', '-_'),
    '["https://product.example.com/callback"]', '["authorization_code", "refresh_token"]', 'client_secret_basic');
