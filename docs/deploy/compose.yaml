# Countersign on PostgreSQL. Beside this file, make the secrets once, and start it:
#
#   (umask 077; printf 'POSTGRES_PASSWORD=%s\nCOUNTERSIGN_SECRET=%s\n' "$(openssl rand -hex 16)" "$(openssl rand -hex 32)" > .env)
#   docker compose up -d
#
# Any other COUNTERSIGN_ setting goes into .env too.
name: countersign

services:
  countersign:
    build: ../..
    restart: unless-stopped
    env_file: .env
    environment:
      COUNTERSIGN_DATABASE_URL: postgres://countersign:${POSTGRES_PASSWORD:?set it in .env}@postgres/countersign?sslmode=disable
      COUNTERSIGN_SECRET: ${COUNTERSIGN_SECRET:?set it in .env}
    ports:
      - 127.0.0.1:8484:8484
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 30s
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: countersign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=countersign]
      interval: 2s
      retries: 30

volumes:
  postgres:
