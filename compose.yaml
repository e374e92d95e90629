# A site on PostgreSQL and Redis. docs/reference/deployment.md explains it.
name: sentinel

x-sentinel: &sentinel
  build:
    context: .
    args: [PIP_EXTRA_INDEX_URL]
  init: true
  restart: unless-stopped
  volumes: [data:/data]
  env_file: .env # any setting of docs/reference/settings.md
  environment:
    SENTINEL_DATA_DIR: /data
    DATABASE_URL: postgresql://sentinel@postgres/sentinel
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a long random POSTGRES_PASSWORD in .env}
    REDIS_URL: redis://redis/0
    SENTINEL_HOSTS: ${SENTINEL_HOSTS:-localhost}
    SENTINEL_URL: ${SENTINEL_URL:-}
    # The proxy's address varies inside Docker, and only this machine can reach the published port.
    SENTINEL_PROXY: ${SENTINEL_PROXY:-${SENTINEL_URL:+*}}
    SENTINEL_RETENTION_DAYS: ${SENTINEL_RETENTION_DAYS:-}
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *sentinel
    command: serve --host 0.0.0.0 --web-only
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 1m
  scoring:
    <<: *sentinel
    command: worker --queue scoring
  jobs:
    <<: *sentinel
    command: worker --queue jobs --concurrency 2
  beat:
    <<: *sentinel
    command: beat

  postgres:
    image: postgres:15
    restart: unless-stopped
    volumes: [postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: sentinel
      POSTGRES_PASSWORD: *password
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username sentinel
      interval: 5s
      start_period: 1m
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # the database holds the work, so there is nothing to keep

volumes:
  data:
  postgres:
