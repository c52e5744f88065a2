# PostgreSQL, two replicas, and a proxy that balances them and serves TLS. See docs/installing.md.
name: cyclesd

x-replica: &replica
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    DATABASE_URL: postgres://cyclesd:${POSTGRES_PASSWORD:?}@postgres/cyclesd?sslmode=disable
    ADMIN_API_KEY: ${ADMIN_API_KEY:?}
    WEBHOOK_SECRET_ENCRYPTION_KEY: ${WEBHOOK_SECRET_ENCRYPTION_KEY:?}
    CYCLES_TRUSTED_PROXIES: &front-subnet 172.30.78.0/24
  depends_on:
    postgres:
      condition: service_healthy
  networks: [front, back]
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 20s
  restart: unless-stopped

services:
  replica-1: *replica
  replica-2: *replica

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: cyclesd
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=cyclesd]
      interval: 2s
      retries: 30
    networks: [back]
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped

  proxy:
    image: caddy:2
    environment:
      RUNTIME_UPSTREAMS: replica-1:7878 replica-2:7878
      ADMIN_UPSTREAMS: replica-1:7979 replica-2:7979
    depends_on: [replica-1, replica-2]
    networks: [front]
    ports:
      - 127.0.0.1:7878:7878
      - 127.0.0.1:7979:7979
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - proxy:/data
    restart: unless-stopped

networks:
  front:
    ipam:
      config:
        - subnet: *front-subnet
  back:
    internal: true

volumes:
  postgres:
  proxy:
