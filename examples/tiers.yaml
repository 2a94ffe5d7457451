# Monitoring reaches every workload's metrics port, whatever a namespace's own policy says.
apiVersion: policy.networking.k8s.io/v1alpha2
kind: ClusterNetworkPolicy
metadata: {name: monitoring}
spec:
  tier: Admin
  priority: 10
  subject: {namespaces: {}}
  ingress:
    - action: Accept
      from: [{namespaces: {matchLabels: {team: operations}}}]
      protocols: [{destinationNamedPort: metrics}]
---
# Nothing sends mail, unless a NetworkPolicy takes charge of its egress.
apiVersion: policy.networking.k8s.io/v1alpha2
kind: ClusterNetworkPolicy
metadata: {name: no-mail}
spec:
  tier: Baseline
  priority: 10
  subject: {namespaces: {}}
  egress:
    - name: mail goes through the relay
      action: Deny
      to: [{networks: [0.0.0.0/0, "::/0"]}]
      protocols: [{tcp: {destinationPort: {number: 25}}}]
