# TensorFlow Serving with the bundles inside:
#
#   docker build --build-context bundles=BASE --tag nmt-serving:1 serving
FROM tensorflow/serving:2.20.0

COPY config/models.config nmt_serving/monitoring.config /etc/nmt/
COPY --from=bundles . /models/nmt/

USER 65534
# Keep batching off: the graph merges requests itself, after checking them.
# Left unset, the inter-op threads number one a core. Arguments are added to these.
ENTRYPOINT ["tensorflow_model_server", \
  "--port=8500", \
  "--rest_api_port=8501", \
  "--model_config_file=/etc/nmt/models.config", \
  "--monitoring_config_file=/etc/nmt/monitoring.config", \
  "--enable_batching=false", \
  "--rest_api_num_threads=256", \
  "--grpc_max_threads=256", \
  "--rest_api_timeout_in_ms=30000", \
  "--num_load_threads=4", \
  "--grpc_channel_arguments=grpc.so_reuseport=0", \
  "--tensorflow_intra_op_parallelism=1"]
