# Set POSTGRES_PASSWORD in .env beside this file. It must be safe inside a URL.
name: topoplan

x-topoplan: &topoplan
  image: topoplan
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  environment:
    TOPOPLAN_DATABASE_URL: postgresql://topoplan:${POSTGRES_PASSWORD:?}@postgres/topoplan
    TOPOPLAN_REDIS_URL: redis://redis/0
    TOPOPLAN_PUBLIC_URL: ${TOPOPLAN_PUBLIC_URL:-http://localhost:8000}
  volumes:
    - keys:/data # The keys are generated here, once, for all the services.
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_started

services:
  migrate:
    <<: *topoplan
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
  web:
    <<: *topoplan
    command: [web, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:8000:8000
  worker:
    <<: *topoplan
    command: [worker]
  scheduler:
    <<: *topoplan
    command: [scheduler]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: topoplan
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=topoplan]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""] # The sweeper resends whatever a restart loses.

volumes:
  keys:
  postgres:
