# One replica, on SQLite. It needs the Secret `gpuwaste`: see docs/operating/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpuwaste
images:
  - name: gpuwaste
    newName: registry.example.com/gpuwaste # where you pushed it
    newTag: 0.2.0
resources:
  - deployment.yaml
  - service.yaml
  - service-account.yaml
  - volume.yaml
configMapGenerator:
  - name: gpuwaste
    files: [gpuwaste.yaml]
generatorOptions:
  # The bot follows edits by itself and survives a bad one, which a restart would not.
  disableNameSuffixHash: true
