scrape_configs:
  - job_name: nmt
    scrape_interval: 15s
    metrics_path: /monitoring/prometheus/metrics
    static_configs:
      - targets: ["nmt:8501"]
