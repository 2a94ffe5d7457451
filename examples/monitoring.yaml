# Prometheus, in another Compose project on a shared network, scrapes the shop.
# Each target names its port with a label such as `bastion.port.metrics=9100`.
apiVersion: v1
kind: Namespace
metadata:
  name: monitoring
  labels: {team: operations}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: metrics, namespace: shop}
spec:
  podSelector:
    matchExpressions: [{key: bastion.port.metrics, operator: Exists}]
  ingress:
    - from:
        # One peer with two selectors: both must match.
        - namespaceSelector: {matchLabels: {team: operations}}
          podSelector: {matchLabels: {com.docker.compose.service: prometheus}}
      ports: [{port: metrics}]
