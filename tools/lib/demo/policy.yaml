# Each redis admits the nginx of its own namespace. Each nginx admits visitors from outside.
apiVersion: v1
kind: List
items:
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: redis, namespace: users}
    spec: &redis
      podSelector: {matchLabels: {app: redis}}
      ingress:
        - from: [{podSelector: {matchLabels: {app: nginx}}}]
          ports: [{port: 6379}]
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: nginx, namespace: users}
    spec: &nginx
      podSelector: {matchLabels: {app: nginx}}
      ingress:
        - from: [{ipBlock: {cidr: 0.0.0.0/0, except: [10.0.0.0/8]}}]
          ports: [{port: 80}]
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: redis, namespace: guests}
    spec: *redis
  - apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: nginx, namespace: guests}
    spec: *nginx
