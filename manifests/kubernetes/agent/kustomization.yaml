# The agent, on each GPU node. It needs the Secret `gpuwaste-agent`: see docs/operating/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: gpuwaste-agent # apart, so that the bot's namespace need not allow host access
images:
  - name: gpuwaste
    newName: registry.example.com/gpuwaste # where you pushed it
    newTag: 0.2.0
resources:
  - daemon-set.yaml
