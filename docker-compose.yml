# See docs/deployment.md.
name: hullsong

x-environment: &environment
  HULLSONG_DB: postgresql://hullsong@database/hullsong
  # Apart from the address, where some characters would need escaping.
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}

x-hullsong: &hullsong
  build: .
  init: true
  environment: *environment
  volumes:
    - archive:/archive
    - weights:/weights
    - ${RECORDINGS:?name the folder of recordings}:/recordings:ro
  depends_on:
    database: {condition: service_healthy}

# Ray refuses to start with an empty token.
x-ray-environment: &ray-environment
  RAY_AUTH_MODE: token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:-}
  RAY_grpc_client_keepalive_time_ms: 30000
  RAY_grpc_client_keepalive_timeout_ms: 60000

services:
  database:
    image: postgres:15
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: hullsong
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the database}
    shm_size: 1gb
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the server that runs during the first set-up does not answer.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=hullsong]
      interval: 5s
      retries: 12

  app:
    <<: *hullsong
    restart: unless-stopped
    environment:
      <<: *environment
      HULLSONG_TOKEN: ${HULLSONG_TOKEN:?choose a token of 16 or more letters and digits}
    ports:
      - 127.0.0.1:7860:7860
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:7860/api/v1/health")
      interval: 30s
      start_period: 60s

  watcher:
    <<: *hullsong
    profiles: [watch]
    command: hullsong watch --settings /settings/watch.toml
    restart: unless-stopped
    # This leaves it time to finish the file that it is indexing.
    stop_grace_period: 60s
    volumes:
      - archive:/archive
      - weights:/weights
      - ${RECORDINGS:?name the folder of recordings}:/recordings:ro
      - type: bind
        source: ${WATCH_SETTINGS:-./watch.toml}
        target: /settings/watch.toml
        read_only: true
        # Docker would otherwise make a folder in the place of a missing file.
        bind: {create_host_path: false}

  ray-head:
    <<: *hullsong
    profiles: [ray]
    command: ray start --block --head --port=6379 --num-cpus=0 --include-dashboard=false
    environment:
      <<: [*environment, *ray-environment]
    shm_size: 2gb
    healthcheck:
      test: [CMD, ray, health-check]
      interval: 10s
      start_period: 30s

  ray-worker:
    <<: *hullsong
    profiles: [ray]
    command: ray start --block --address=ray-head:6379
    restart: on-failure
    environment: *ray-environment
    shm_size: 2gb
    depends_on:
      ray-head: {condition: service_healthy}

  gpu:
    <<: *hullsong
    profiles: [gpu]
    build:
      context: .
      args: {FAISS: faiss-gpu}
    command: hullsong index /recordings
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}

volumes:
  archive:
  database:
  weights:
