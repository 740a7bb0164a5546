# NMT_BASE=/absolute/path/of/BASE docker compose --file serving/compose.yaml up
# Put "--profile metrics" before "up" to start Prometheus too.
services:
  nmt:
    build:
      context: .
      additional_contexts:
        bundles: ${NMT_BASE:?set NMT_BASE to the folder that nmt export wrote}
    init: true # as process 1, the server would ignore the signal to stop
    restart: unless-stopped
    ports: # this host only, since the server has no authentication
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes: # over the image's copy, so that a new export is served without a rebuild
      - type: bind
        source: ${NMT_BASE}
        target: /models/nmt
        read_only: true

  prometheus:
    image: prom/prometheus:v3.5.0
    profiles: [metrics]
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./config/prometheus.yml:/etc/prometheus/prometheus.yml:ro
