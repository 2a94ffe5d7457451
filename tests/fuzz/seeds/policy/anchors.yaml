apiVersion: networking.k8s.io/v1
kind: NetworkPolicyList
items:
- metadata: {name: a, namespace: shop, annotations: {note: !!str 1}}
  spec:
    podSelector: &pods {matchLabels: {app: "db"}}
    policyTypes: [Ingress, Egress]
    ingress:
    - from:
      - podSelector: {<<: [*pods], matchExpressions: [{key: k, operator: NotIn, values: [v]}]}
        namespaceSelector: {}
      ports: [{port: 0x50, endPort: 90}, {protocol: UDP, port: dns}]
    egress:
    - to: [ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}]
    - null
---
apiVersion: bastion.dev/v1
kind: Grant
metadata: {name: b}
spec:
  subject: {namespace: edge}
  hostPorts: [port: 22]
  sourceRanges: ["fd00::/64"]
  sourceMACs: ['*', 02:00:00:00:00:01]
  vlans: [1]
  dhcp: client
  unmanaged: yes
