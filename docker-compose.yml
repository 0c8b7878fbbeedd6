# The demo: the patched server under a real workload, the console, and a second PostgreSQL as the console's store.
# Anyone who reaches the console can sign in as an admin, so its port is on loopback only.
name: pgvac

x-postgres: &postgres
  image: pgvac-demo-postgres
  restart: on-failure
  healthcheck:
    test: [CMD, pg_isready, --quiet, --host=127.0.0.1]
    interval: 2s
    timeout: 5s
    retries: 60

services:
  postgres:
    <<: *postgres
    build:
      context: .
      dockerfile: patches/demo.Dockerfile
    pull_policy: build
    command:
      - --shared_buffers=256MB
      - --max_worker_processes=24
      - --wal_level=logical
      - --max_logical_replication_workers=8
    environment:
      PGDATA: /var/lib/postgresql/data
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-pgvac-demo}
    # A parallel vacuum keeps its dead rows in /dev/shm, and Docker's default is 64 MB.
    shm_size: 1gb
    ports: ["127.0.0.1:${POSTGRES_PORT:-54318}:5432"]
    volumes: ["postgres:/var/lib/postgresql/data"]

  store:
    <<: *postgres
    # The image that the service above builds.
    pull_policy: never
    environment:
      PGDATA: /var/lib/postgresql/data
      POSTGRES_DB: pgvac
      POSTGRES_PASSWORD: ${STORE_PASSWORD:-pgvac-store}
    volumes: ["store:/var/lib/postgresql/data"]

  console:
    build:
      context: .
      dockerfile: backend/Dockerfile
    restart: on-failure
    command: [demo]
    environment:
      PGVAC_POSTGRES: host=postgres user=postgres password=${POSTGRES_PASSWORD:-pgvac-demo}
      PGVAC_STORE: postgresql://postgres:${STORE_PASSWORD:-pgvac-store}@store/pgvac
      PGVAC_ADMIN_TOKEN: ${PGVAC_ADMIN_TOKEN:-}
    depends_on:
      postgres: { condition: service_healthy }
      store: { condition: service_healthy }
    ports: ["127.0.0.1:${PGVAC_PORT:-8432}:8432"]
    # Holds the key that encrypts connection strings, apart from the store that holds them.
    volumes: ["console:/var/lib/pgvac"]

volumes:
  postgres:
  store:
  console:
