# The container named "reports" uses a database that runs on the host itself.
apiVersion: bastion.dev/v1
kind: Grant
metadata: {name: reports-to-host-database}
spec:
  subject: {namespace: default, podSelector: {matchLabels: {bastion.name: reports}}}
  hostPorts: [{protocol: TCP, port: 5432}]
---
# A VPN server routes for its clients, and so sends from their addresses.
apiVersion: bastion.dev/v1
kind: Grant
metadata: {name: tunnel-clients}
spec:
  subject: {namespace: tunnel, podSelector: {matchLabels: {com.docker.compose.service: wireguard}}}
  sourceRanges: [10.13.13.0/24]
