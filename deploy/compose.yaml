# Caddy (HTTPS) -> howfar -> PostgreSQL, with scheduled backups. Settings are in .env; see docs/deploying.md.
name: howfar

x-howfar: &howfar
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  init: true
  user: ${OWNER:?Set OWNER in .env to the output of id -u}
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env
  environment:
    HOME: /tmp
    HOWFAR_DATABASE_URL: postgresql://howfar@database/howfar
    PGPASSWORD: ${DATABASE_PASSWORD:?Set DATABASE_PASSWORD in .env}
  volumes:
    - { type: bind, source: "${STUDY:?Set STUDY in .env}", target: /study, bind: { create_host_path: false } }
    - { type: bind, source: ./backups, target: /backups, bind: { create_host_path: false } }

services:
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: howfar
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=howfar]
      interval: 5s
      retries: 24

  server:
    <<: *howfar
    depends_on:
      database: { condition: service_healthy }

  backup:
    <<: *howfar
    depends_on:
      server: { condition: service_healthy }
    command:
      - sh
      - -c
      - while :; do howfar backup /study "$$BACKUP_TO" --keep "$$BACKUP_KEEP" && touch /tmp/backed-up; sleep "$${BACKUP_MINUTES}m"; done
    healthcheck: # unhealthy once two in a row have failed
      test: [CMD-SHELL, 'find /tmp/backed-up -mmin "-$$((2 * BACKUP_MINUTES + 10))" | grep -q .']
      interval: 1m
      start_period: 10m

  proxy:
    image: caddy:2
    restart: unless-stopped
    depends_on:
      server: { condition: service_healthy }
    ports: ["80:80", "443:443"]
    environment:
      DOMAIN: ${DOMAIN:?Set DOMAIN in .env}
      PREFIX: ${PREFIX:-}
      UPSTREAM: server:8000
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "443"]
      interval: 30s

volumes:
  database: # external, so that not even `down --volumes` deletes the answers
    external: true
    name: ${DATABASE_VOLUME:?Set DATABASE_VOLUME in .env}
  certificates:
