# Set the image and the config here, then: kubectl apply -k manifests
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - install.yaml

images:
  - name: registry.invalid/stowage
    newName: registry.invalid/stowage # where you pushed it
    newTag: 0.3.0

patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata:
        namespace: stowage
        name: stowage
      spec:
        template:
          metadata:
            annotations:
              stowage.dev/config: |
                mode: enforce

# The ownership sidecar runs the webhook's own image.
replacements:
  - source:
      kind: Deployment
      fieldPath: spec.template.spec.containers.[name=stowage].image
    targets:
      - select:
          kind: Deployment
        fieldPaths:
          - spec.template.spec.containers.[name=stowage].env.[name=STOWAGE_IMAGE].value
