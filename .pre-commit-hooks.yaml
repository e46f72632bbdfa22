- id: stowage
  name: Stowage
  description: Finds storage mistakes in Kubernetes manifests.
  # pre-commit installs a Node hook globally from git, and npm then leaves out the compiler that the build needs.
  language: script
  entry: scripts/stowage check
  # A changed file may be a part of a kustomization or a chart, so the hook checks folders, not the changed files.
  args: [--no-cluster, .]
  pass_filenames: false
  files: (\.(ya?ml|json|tpl)|/Kustomization)$
