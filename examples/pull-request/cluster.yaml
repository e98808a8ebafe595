apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: Namespace, metadata: {name: pki}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {env: prod}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: billing, labels: {env: prod}}}
- {apiVersion: v1, kind: Namespace, metadata: {name: shop-staging, labels: {env: staging}}}
