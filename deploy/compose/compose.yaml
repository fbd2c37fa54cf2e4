# A server, two workers and PostgreSQL on one machine. See docs/operations.md.
name: inquest

x-node: &node
  build: { context: ../.., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  # Values for ${NAME} in config.toml, and INQUEST_HOSTS.
  env_file: [{ path: .env, required: false }]
  environment:
    INQUEST_DATABASE_URL: postgres://inquest@postgres/inquest
    PGPASSFILE: /password/pgpass
  volumes:
    # The server's first start makes the keys here.
    - keys:/data/inquest
    - password:/password:ro
    - ./config.toml:/data/inquest/config.toml:ro
    - ./policy.toml:/data/inquest/policy.toml:ro
  networks: [default, database]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # The scheduler's grace of 20 s, then 5 s for the last answers.
  stop_grace_period: 40s
  logging: { driver: local }

services:
  server:
    <<: *node
    command: [serve, --no-worker]
    ports: ["127.0.0.1:7878:7878"]
    depends_on:
      postgres: { condition: service_healthy }
    healthcheck:
      test: [CMD, inquest, log, checkpoint, --server, "http://127.0.0.1:7878"]
      interval: 10s
      start_period: 5m

  worker:
    <<: *node
    command: [worker, --listen, "0.0.0.0:7879"]
    deploy: { replicas: 2 }
    depends_on:
      server: { condition: service_healthy }

  postgres:
    image: &postgres postgres:18-trixie
    # Room for twelve nodes.
    command: postgres -c max_connections=200
    restart: unless-stopped
    environment:
      POSTGRES_PASSWORD_FILE: /password/plain
    volumes:
      - database:/var/lib/postgresql
      - password:/password:ro
      - ./database.sql:/docker-entrypoint-initdb.d/database.sql:ro
    networks: [database]
    shm_size: 256mb
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 2m
    logging: { driver: local }
    depends_on:
      password: { condition: service_completed_successfully }
    healthcheck:
      # While it sets itself up, it answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, postgres]
      interval: 5s
      start_period: 1m

  password:
    image: *postgres
    entrypoint: [bash, /make-password, /password, "65532"]
    volumes:
      - password:/password
      - ./make-password:/make-password:ro
    network_mode: none

networks:
  database: { internal: true }

volumes:
  database:
  keys:
  password:
