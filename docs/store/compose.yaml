# The stack of docs/assistant.md. Visitors reach edge on port 8090.
version: "2.4"

x-nginx: &nginx
  image: nginx
  init: true
  command: [nginx, -c, /etc/store/nginx.conf]

x-redis: &redis
  image: redis
  init: true
  command: [redis-server, --protected-mode, "no", --dir, /tmp]

services:
  edge:
    <<: *nginx
    ports: ["8090:80"]
    volumes: ["./nginx.conf:/etc/store/nginx.conf:ro", "./edge.conf:/etc/store/site.conf:ro"]
    depends_on: [web, api]
  web:
    <<: *nginx
    scale: 2
    volumes: ["./nginx.conf:/etc/store/nginx.conf:ro", "./page.conf:/etc/store/site.conf:ro"]
  api:
    <<: *nginx
    volumes: ["./nginx.conf:/etc/store/nginx.conf:ro", "./api.conf:/etc/store/site.conf:ro"]
    depends_on: [catalog, payments]
  catalog:
    <<: *nginx
    volumes: ["./nginx.conf:/etc/store/nginx.conf:ro", "./page.conf:/etc/store/site.conf:ro"]
  payments:
    <<: *nginx
    volumes: ["./nginx.conf:/etc/store/nginx.conf:ro", "./payments.conf:/etc/store/site.conf:ro"]
  db:
    <<: *redis
    command: [redis-server, --protected-mode, "no", --dir, /tmp, --repl-diskless-sync-delay, "0"]
  cache: *redis
  replica:
    <<: *redis
    command: [redis-server, --protected-mode, "no", --dir, /tmp, --replicaof, db, "6379"]
    depends_on: [db]
  worker:
    <<: *redis
    command: [sh, -c, "while sleep 0.2; do redis-cli -h db incr orders; redis-cli -h cache incr hits; done"]
    depends_on: [db, cache]
  reports:
    <<: *redis
    command: [sh, -c, "while sleep 0.2; do redis-cli -h replica get orders; done"]
    depends_on: [replica]
