apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  API_URL: https://api.example.org/v1
