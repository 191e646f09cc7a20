// better-auth with its organization plugin, as one would run it in production: a Node cluster with database joins on.
// Its cookie cache stays off, since that would serve a revoked right. `node server.mjs migrate` makes the tables.
import cluster from "node:cluster";
import { createServer } from "node:http";
import { betterAuth } from "better-auth";
import { getMigrations } from "better-auth/db/migration";
import { toNodeHandler } from "better-auth/node";
import { organization } from "better-auth/plugins";
import pg from "pg";

const { DATABASE_URL, PORT, SECRET, WORKERS } = process.env;
const config = {
  baseURL: `http://127.0.0.1:${PORT}`,
  secret: SECRET,
  database: new pg.Pool({ connectionString: DATABASE_URL, max: 10 }),
  advanced: { database: { joins: true } },
  plugins: [organization({ membershipLimit: 1000, invitationLimit: 100000 })],
  rateLimit: { enabled: false },
  telemetry: { enabled: false },
};

if (process.argv[2] === "migrate") {
  const { runMigrations } = await getMigrations(config);
  await runMigrations();
  await config.database.end();
} else if (cluster.isPrimary) {
  Array.from({ length: Number(WORKERS) }, () => cluster.fork());
} else {
  createServer(toNodeHandler(betterAuth(config))).listen(Number(PORT), "127.0.0.1");
}
