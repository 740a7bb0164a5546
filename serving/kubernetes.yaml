# Push the image that serving/Dockerfile builds, name it below, then:
#
#   kubectl apply --filename serving/kubernetes.yaml
#
# The server counts the node's cores, not the pod's. If you change `cpu`, change both
# num_batch_threads and --tensorflow_inter_op_parallelism with it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: nmt
data:
  batching.config: |
    num_batch_threads { value: 2 }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: nmt
spec:
  selector:
    matchLabels: {app: nmt}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    metadata:
      labels: {app: nmt}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 40
      containers:
        - name: nmt
          image: nmt-serving:1
          args:
            - --tensorflow_inter_op_parallelism=2
            - --batching_parameters_file=/etc/nmt-threads/batching.config
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          resources:
            requests: {cpu: 2, memory: 2Gi}
            limits: {memory: 4Gi}
          # The ports open only when the model has been loaded and warmed up.
          startupProbe:
            tcpSocket: {port: rest}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /v1/models/nmt, port: rest}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: rest}
          lifecycle:
            preStop: # the server does not drain, so let running requests finish first
              exec:
                command: [sleep, "35"]
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: threads, mountPath: /etc/nmt-threads, readOnly: true}
      volumes:
        - name: threads
          configMap: {name: nmt}
---
apiVersion: v1
kind: Service
metadata:
  name: nmt
spec:
  selector: {app: nmt}
  ports:
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: rest, port: 8501, targetPort: rest}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: nmt
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: nmt}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
