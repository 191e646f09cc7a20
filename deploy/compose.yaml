# Two nodes behind nginx, on PostgreSQL and Redis. docs/production.md lists what to put in deploy/.env and deploy/tls/.
name: workbench

x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  env_file: .env
  environment:
    DATABASE_URL: postgres://workbench@postgres/workbench
    # Apart from the URL, where some characters would need percent-encoding.
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
    WORKBENCH_PORT: "8000"
    WORKBENCH_GRPC_PORT: "9090"
    CACHE_URL: redis://redis:6379/0
    WORKBENCH_TRUSTED_PROXIES: "1"
  # Shared, so that each node sees the other's uploads.
  volumes: [data:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  restart: unless-stopped
  stop_grace_period: 30s

services:
  node1: *node
  node2: *node

  nginx:
    image: nginx:stable
    ports: ["443:443"]
    volumes:
      - ./nginx.conf:/etc/nginx/conf.d/default.conf:ro
      - ./tls:/etc/nginx/tls:ro
    depends_on: [node1, node2]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: workbench
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, workbench]
      interval: 2s
      retries: 30
    restart: unless-stopped

  redis:
    image: redis:7
    restart: unless-stopped

volumes:
  data:
  postgres:
