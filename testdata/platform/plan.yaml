apiVersion: krm-overlay.dev/v1
kind: Plan
metadata:
  name: platform
spec:
  each: {files: [envs/*.yaml]}
  owns: [deploy/]
  schemas: [charts/database/crds/*.yaml]
  artifacts:
    - name: storefront-${{ params.env }}
      labels: {env: "${{ params.env }}"}
      output: deploy/${{ params.env }}/storefront/
      sources:
        - kustomization: base
        - helm:
            chart: charts/storefront
            release: storefront
            namespace: shop-${{ params.env }}
            values: ${{ params.storefront }}
      steps:
        - add:
            configMap: {name: settings, literals: ["region=${{ params.region }}"]}
            merge: true
        - use:
            file: modules/team.yaml
            with:
              team: shop-${{ params.env }}
              pods: ${{ params.storefront.replicas * 2 + 4 }}
        - slice: {kustomization: true}
      validators:
        - {unique: true}

    - name: database-${{ params.env }}
      labels: {env: "${{ params.env }}"}
      output: deploy/${{ params.env }}/database/
      sources:
        - helm: {chart: charts/database, release: db}
      steps:
        - namespace: {name: "shop-${{ params.env }}"}
        - select: {kind: Secret}
          preserve: {path: $.data.password}
        - slice: {kustomization: true}
      validators:
        - {references: true}

    - name: backup-${{ params.env }}
      when: ${{ has(params.backup) }}
      labels: {env: "${{ params.env }}"}
      output: deploy/${{ params.env }}/backup.yaml
      sources:
        - resources:
            - apiVersion: database.example.com/v1
              kind: Backup
              metadata: {name: db, namespace: "shop-${{ params.env }}"}
              spec: ${{ params.backup }}
