# The campus set-up on one host, behind that host's nginx. It reads deploy/.env.
name: xuejian

x-xuejian: &xuejian
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

x-settings: &settings
  DATABASE_URL: postgres://xuejian:${POSTGRES_PASSWORD:?Set it in deploy/.env}@postgres/xuejian
  REDIS_URL: redis://redis/0
  SITE_URL: ${SITE_URL:?Set it in deploy/.env}
  SECRET_KEY: ${SECRET_KEY:?Set it in deploy/.env}
  EMAIL_URL: ${EMAIL_URL:-}
  DEFAULT_FROM_EMAIL: ${DEFAULT_FROM_EMAIL:-}
  TIME_ZONE: ${TIME_ZONE:-}

services:
  web:
    <<: *xuejian
    environment:
      <<: *settings
      # Safe only because the port below is open to this host alone.
      TRUSTED_PROXY: "*"
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - web:/var/lib/xuejian
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"]
      start_period: 60s

  worker:
    <<: *xuejian
    command: [worker]
    environment: *settings
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    # Its log would otherwise quote the statements that fail, and the rows in them.
    command: [-c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: xuejian
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=xuejian]
      interval: 5s

  redis:
    image: redis:7
    # It carries only the ids of jobs, so there is nothing to save.
    command: [redis-server, --save, ""]
    restart: unless-stopped

volumes:
  postgres:
  web:
