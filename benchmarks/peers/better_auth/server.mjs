// better-auth with its organization and OAuth provider plugins, as one would run it in production: a Node cluster with
// database joins on. Its cookie cache stays off, since that would serve a revoked right.
// `node server.mjs migrate` makes the tables and the signing key.
import cluster from "node:cluster";
import { createServer } from "node:http";
import { oauthProvider } from "@better-auth/oauth-provider";
import { betterAuth } from "better-auth";
import { getMigrations } from "better-auth/db/migration";
import { toNodeHandler } from "better-auth/node";
import { jwt, organization } from "better-auth/plugins";
import pg from "pg";

const { DATABASE_URL, PORT, SECRET, WORKERS } = process.env;
const RESOURCE = "https://product.example.com/api";
const database = new pg.Pool({ connectionString: DATABASE_URL, max: 10 });

// One prepared statement, and for the access token only, though the hub puts these in both tokens.
async function organizationClaims({ user, referenceId }) {
  const text = `SELECT o.id AS org_id, o.slug AS org_slug, o.name AS org_name, m.role
    FROM member m JOIN organization o ON o.id = m."organizationId" WHERE m."userId" = $1 AND o.id = $2`;
  return (await database.query({ name: "claims", text, values: [user.id, referenceId] })).rows[0];
}

const config = {
  baseURL: `http://127.0.0.1:${PORT}`,
  secret: SECRET,
  database,
  advanced: { database: { joins: true } },
  plugins: [
    organization({ membershipLimit: 1000, invitationLimit: 100000 }),
    jwt({ jwks: { keyPairConfig: { alg: "RS256", modulusLength: 2048 } }, disableSettingJwtHeader: true }),
    oauthProvider({
      loginPage: "/login",
      consentPage: "/consent",
      // With a resource the access token is a JWT, as the hub's is. It and the client are cached, which the hub's are not.
      resources: [RESOURCE],
      cachedResources: new Set([RESOURCE]),
      cachedTrustedClients: new Set(["product"]),
      enforcePerClientResources: false,
      customAccessTokenClaims: organizationClaims,
    }),
  ],
  rateLimit: { enabled: false },
  telemetry: { enabled: false },
};

if (process.argv[2] === "migrate") {
  const { runMigrations } = await getMigrations(config);
  await runMigrations();
  await betterAuth(config).api.getJwks();
  await database.end();
} else if (cluster.isPrimary) {
  Array.from({ length: Number(WORKERS) }, () => cluster.fork());
} else {
  createServer(toNodeHandler(betterAuth(config))).listen(Number(PORT), "127.0.0.1");
}
