# Two nodes behind nginx, with PostgreSQL and Valkey. See "Containers" in docs/deployment.md.
name: tutorium

x-node: &node
  build: { context: ., dockerfile: Containerfile }
  env_file: .env
  environment:
    TUTORIUM_DATABASE_URL: postgresql://tutorium:${DATABASE_PASSWORD:?put it in .env}@postgres/tutorium
    TUTORIUM_SECRET_KEY: ${TUTORIUM_SECRET_KEY:?put it in .env}
    TUTORIUM_REDIS_URL: redis://valkey
  configs: [{ source: tutorium, target: /var/lib/tutorium/tutorium.toml }]
  volumes: ["downloads:/var/lib/tutorium"] # the embedding model
  restart: unless-stopped
  stop_grace_period: 40s # longer than drain_seconds
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 5s
    start_period: 2m

services:
  first:
    <<: *node
    depends_on:
      postgres: { condition: service_healthy }
      valkey: { condition: service_started }
  second:
    <<: *node
    depends_on:
      first: { condition: service_healthy } # so that only one downloads the embedding model
  nginx:
    image: nginx:1.28
    ports: ["127.0.0.1:8000:8000"]
    configs: [{ source: nginx, target: /etc/nginx/conf.d/default.conf }]
    depends_on:
      second: { condition: service_healthy, restart: true }
    restart: unless-stopped
  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: tutorium
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, tutorium]
      interval: 2s
      start_period: 1m
    restart: unless-stopped
  valkey:
    image: valkey/valkey:8
    command: [valkey-server, --save, ""]
    restart: unless-stopped

volumes:
  database:
  downloads:

configs:
  tutorium:
    content: |
      [server]
      # Only nginx, and whatever reaches it from this machine, can reach the nodes.
      trusted_proxies = ["10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"]
  nginx:
    content: |
      upstream tutorium {
          server first:8000 max_fails=0;
          server second:8000 max_fails=0;
      }
      server {
          listen 8000;
          access_log off;
          client_max_body_size 0; # Tutorium has its own limits
          location / {
              proxy_pass http://tutorium;
              proxy_http_version 1.1;
              proxy_request_buffering off;
              proxy_set_header Host $$http_host;
              proxy_set_header X-Forwarded-For $$proxy_add_x_forwarded_for;
          }
          location = /metrics {
              deny all;
          }
      }
