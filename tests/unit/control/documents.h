// Policy documents for the tests, in YAML's flow style.
#pragma once

#define POLICY(metadata, spec)                                                                     \
    "---\n{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {" metadata            \
    "}, spec: {" spec "}}\n"
#define GRANT(name, spec)                                                                          \
    "---\n{apiVersion: bastion.dev/v1, kind: Grant, metadata: {name: " name "}, spec: {" spec "}}" \
    "\n"
#define APP(name) "podSelector: {matchLabels: {app: " name "}}"

#define DB_POLICY                                                                                  \
    POLICY("name: guard-db, namespace: shop",                                                      \
           APP("db") ", ingress: [{from: [{" APP("api") "}], ports: [{port: 6379}]}]")
#define UNMANAGED_API                                                                              \
    GRANT("free-api", "subject: {namespace: shop, " APP("api") "}, unmanaged: true")
#define DEPLOYMENT "---\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}\n"
