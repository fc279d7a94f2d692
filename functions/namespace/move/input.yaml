apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  namespace: shop
data:
  DATABASE: db.shop.svc:5432
  QUEUE: shop:orders
  TITLE: the shop
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shop
subjects:
  - {kind: ServiceAccount, name: shop, namespace: shop}
