# A server, two workers and Temporal's development server. Enrol the workers first: see docs/fleet.md.
name: reperform

x-reperform: &reperform
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]

x-worker: &worker
  <<: *reperform
  command: [worker, --server, "http://server:8000", --temporal, "temporal:7233"]
  depends_on:
    server:
      condition: service_healthy
  stop_grace_period: 30s
  # Docker's defaults deny bubblewrap its namespaces, its mounts and a /proc of its own.
  security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

services:
  temporal:
    image: temporalio/temporal:${TEMPORAL_CLI_VERSION:-latest}
    command: [server, start-dev, --headless, --ip, 0.0.0.0, --db-filename, /home/temporal/temporal.db]
    environment:
      TEMPORAL_VERSION_CHECK_DISABLED: "1"
    restart: unless-stopped
    volumes: ["temporal:/home/temporal"]

  server:
    <<: *reperform
    command: [serve, --host, 0.0.0.0, --temporal, "temporal:7233"]
    depends_on: [temporal]
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["server:/data"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s

  worker-1:
    <<: *worker
    environment:
      REPERFORM_KEY: ${WORKER_1_KEY:-}
    volumes: ["worker-1:/data"]

  worker-2:
    <<: *worker
    environment:
      REPERFORM_KEY: ${WORKER_2_KEY:-}
    volumes: ["worker-2:/data"]

volumes:
  temporal:
  server:
  worker-1:
  worker-2:
