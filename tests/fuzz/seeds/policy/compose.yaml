name: ${STACK:-shop}
x-common: &common
  image: shop
  labels: {tier: back, bastion.port.http: 8080}
services:
  web:
    image: nginx
    labels: ["tier=front", "owner=${TEAM-${UNIT:+x}}"]
    networks: [front]
  api:
    <<: *common
    deploy: {replicas: 2}
    networks: {front: {}, back: {}}
  db:
    image: redis
    container_name: store
    networks: {back: {ipv4_address: 10.5.0.9}}
  worker: {extends: {service: api}}
  tap: {image: tap, network_mode: "service:db"}
  agent: {image: agent, network_mode: host}
networks:
  front: {external: true}
  back: {ipam: {config: [{subnet: 10.5.0.0/24}]}}
---
services:
  api:
    labels: !override {tier: middle}
  web:
    networks: !reset []
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: back, namespace: shop}
spec:
  podSelector: {matchLabels: {tier: back}}
  ingress:
    - from: [{podSelector: {matchLabels: {tier: front}}}, {ipBlock: {cidr: 10.5.0.0/28}}]
      ports: [{port: http}]
