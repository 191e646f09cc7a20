// better-auth with its SCIM plugin and one connection, as a Node cluster. `node server.mjs migrate` makes the tables.
import cluster from "node:cluster";
import { createServer } from "node:http";
import { scim } from "@better-auth/scim";
import { betterAuth } from "better-auth";
import { getMigrations } from "better-auth/db/migration";
import { toNodeHandler } from "better-auth/node";
import pg from "pg";

const { DATABASE_URL, PORT, SECRET, TOKEN, WORKERS } = process.env;
const config = {
  baseURL: `http://127.0.0.1:${PORT}`,
  secret: SECRET,
  database: new pg.Pool({ connectionString: DATABASE_URL, max: 10 }),
  advanced: { database: { joins: true } },
  plugins: [scim({ connections: [{ id: "acme", credentials: [{ type: "bearer", id: "benchmark", token: TOKEN }] }] })],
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
