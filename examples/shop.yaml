# A Compose project named "shop" with the services web, api and db.
# Everyone reaches web, web reaches api, api reaches db, and nothing else gets in.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: closed-by-default, namespace: shop}
spec:
  podSelector: {}
  policyTypes: [Ingress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web, namespace: shop}
spec:
  podSelector: {matchLabels: {com.docker.compose.service: web}}
  ingress:
    # No `from`: any client, also through a published port.
    - ports: [{port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api, namespace: shop}
spec:
  podSelector: {matchLabels: {com.docker.compose.service: api}}
  ingress:
    - from: [{podSelector: {matchLabels: {com.docker.compose.service: web}}}]
      ports: [{port: 8080}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db, namespace: shop}
spec:
  podSelector: {matchLabels: {com.docker.compose.service: db}}
  # Egress is listed and has no rules, so db opens no connections.
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchLabels: {com.docker.compose.service: api}}}]
      ports: [{port: 5432}]
