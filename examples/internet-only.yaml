# Containers started with `--label trust=none` get DNS, and HTTPS to addresses that are not private.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: internet-only}
spec:
  podSelector: {matchLabels: {trust: none}}
  policyTypes: [Ingress, Egress]
  egress:
    # Without this, Docker's resolver answers container names only.
    - ports: [{protocol: UDP, port: 53}, {protocol: TCP, port: 53}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
        - ipBlock: {cidr: "2000::/3"}
      ports: [{port: 443}]
