# Two replicas of the API, PostgreSQL and a Dask cluster. Only the API is published.
#   JACKFIT_API_KEYS=... POSTGRES_PASSWORD=... docker compose up --build
name: jackfit

x-image: &image
  image: jackfit:scale
  pull_policy: never

x-dask: &dask
  <<: *image
  restart: unless-stopped
  networks: [compute]
  volumes: ["tls:/tls:ro"]
  healthcheck: {disable: true}
  depends_on:
    certificates: {condition: service_completed_successfully}

services:
  api:
    <<: *image
    restart: unless-stopped
    deploy: {replicas: 2}
    ports: ["8000-8001:8000"]
    networks: [default, compute, store]
    volumes: ["tls:/tls:ro"]
    stop_grace_period: 70s
    environment:
      JACKFIT_API_KEYS: ${JACKFIT_API_KEYS:?the replicas must share their keys}
      JACKFIT_DATABASE_URL: postgresql://jackfit@postgres/jackfit
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password}
      JACKFIT_DASK_SCHEDULER: tls://scheduler:8786
      JACKFIT_DASK_CA_FILE: /tls/cert.pem
      JACKFIT_DASK_CERT_FILE: /tls/cert.pem
      JACKFIT_DASK_KEY_FILE: /tls/key.pem
    depends_on:
      postgres: {condition: service_healthy}
      certificates: {condition: service_completed_successfully}

  postgres:
    image: postgres:17
    restart: unless-stopped
    networks: [store]
    volumes: ["database:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: jackfit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, jackfit]
      interval: 3s

  # One self-signed certificate, which every member of the cluster both presents and trusts.
  certificates:
    # Only this service builds the image, since several that build one tag at once collide.
    image: jackfit:scale
    build: {context: ., args: {EXTRAS: "postgres,dask"}}
    user: root
    network_mode: none
    volumes: ["tls:/tls"]
    healthcheck: {disable: true}
    entrypoint: [sh, -c]
    command:
      - >-
        test -s /tls/cert.pem ||
        openssl req -x509 -newkey rsa:3072 -nodes -days 3650 -subj /CN=jackfit
        -keyout /tls/key.pem -out /tls/cert.pem && chown 10001 /tls/*.pem

  scheduler:
    <<: *dask
    # It opens an HTTP port even without a dashboard, so keep that on loopback.
    entrypoint: [dask, scheduler, --protocol, tls, --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    command: [--tls-ca-file, /tls/cert.pem, --tls-cert, /tls/cert.pem, --tls-key, /tls/key.pem]

  worker:
    <<: *dask
    deploy: {replicas: 2}
    mem_limit: ${WORKER_MEMORY:-4g}  # Dask reads this as its own limit
    entrypoint: [dask, worker, "tls://scheduler:8786", --nthreads, "1", --no-dashboard, --dashboard-address, "127.0.0.1:0"]
    command: [--tls-ca-file, /tls/cert.pem, --tls-cert, /tls/cert.pem, --tls-key, /tls/key.pem]

networks:
  compute: {internal: true}
  store: {internal: true}

volumes:
  database:
  tls:
