# Push the image that serving/Dockerfile builds, name it below, then:
#
#   kubectl apply --filename serving/kubernetes.yaml
#
# The server counts the node's cores, not the pod's. If you change `cpu`, change
# --tensorflow_inter_op_parallelism with it.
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
          readinessProbe: # unlike the status page, this one fails when no version is loaded
            httpGet: {path: /v1/models/nmt/metadata, port: rest}
            timeoutSeconds: 5
          livenessProbe: # a real translation, by Bash alone, since the image has no HTTP client
            exec:
              command:
                - bash
                - -c
                - |
                  body='{"instances": ["a"]}'
                  exec 3<>/dev/tcp/127.0.0.1/8501
                  printf 'POST /v1/models/nmt:predict HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s' \
                    ${#body} "$body" >&3
                  read -r _ status _ <&3
                  test "$status" = 200
            timeoutSeconds: 35 # a busy server is not a stuck one
            periodSeconds: 40
          lifecycle:
            preStop: # the server does not drain, so let running requests finish first
              exec:
                command: [sleep, "35"]
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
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
