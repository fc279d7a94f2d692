# Shop 2.4.1, as its vendor ships it.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: shop
  namespace: vendor
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: shop
  namespace: vendor
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: shop
  namespace: vendor
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shop}
subjects:
  - {kind: ServiceAccount, name: shop, namespace: vendor}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: shop-nodes
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: shop-nodes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: shop-nodes}
subjects:
  - {kind: ServiceAccount, name: shop, namespace: vendor}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
  namespace: vendor
data:
  CART_URL: "http://cart.vendor.svc:8080"
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: vendor
spec:
  selector: {app: web}
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: vendor
spec:
  replicas: 1  # enough for a demo
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      serviceAccountName: shop
      containers:
        - name: web
          image: example.com/shop/web:2.4.1
          envFrom:
            - configMapRef: {name: shop}
