# TensorFlow Serving with the bundles inside:
#
#   docker build --build-context bundles=BASE --tag nmt-serving:1 serving
FROM tensorflow/serving:2.20.0

COPY config/models.config nmt_serving/monitoring.config /etc/nmt/
COPY --from=bundles . /models/nmt/

USER 65534
# Left unset, the inter-op threads number one a core. Arguments are added to these.
ENTRYPOINT ["tensorflow_model_server", \
  "--port=8500", \
  "--rest_api_port=8501", \
  "--model_config_file=/etc/nmt/models.config", \
  "--monitoring_config_file=/etc/nmt/monitoring.config", \
  "--enable_batching=true", \
  "--enable_per_model_batching_parameters=true", \
  "--tensorflow_intra_op_parallelism=1"]
