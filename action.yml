name: Stowage check
description: Judges Kubernetes manifests as the Stowage webhook would, and annotates the pull request with the findings.
inputs:
  path:
    description: The files and folders to check, one on each line.
  stdin-file:
    description: A file of rendered manifests, which is checked as if it were piped in.
  stdin-name:
    description: The chart's folder, or the file, in which the findings of stdin-file are shown.
  cluster:
    description: The file that `stowage snapshot` wrote.
  no-cluster:
    description: If it is true, only what needs no cluster is checked.
    default: 'false'
  max-age:
    description: How old the snapshot may be, such as 7d.
  base:
    description: The path of the manifests before the change. `auto` takes them from git, and `none` compares nothing.
    default: auto
  exclude:
    description: The paths to leave out, one glob on each line.
  config:
    description: A config to use in place of the snapshot's.
  namespace:
    description: The namespace of objects that name none.
  mode:
    description: enforce or warn. If it is empty, the cluster's own modes apply.
    default: enforce
  ignore:
    description: The IDs of warnings to silence, separated by commas.
  strict:
    description: If it is true, warnings fail the step too.
    default: 'false'
  sarif-file:
    description: Where to write the findings as SARIF as well.
  working-directory:
    description: The folder that the other paths are relative to.
    default: .
runs:
  using: composite
  steps:
    # The inputs travel as variables, so that no shell reads them as code.
    - run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_STDIN_FILE: ${{ inputs.stdin-file }}
        INPUT_STDIN_NAME: ${{ inputs.stdin-name }}
        INPUT_CLUSTER: ${{ inputs.cluster }}
        INPUT_NO_CLUSTER: ${{ inputs.no-cluster }}
        INPUT_MAX_AGE: ${{ inputs.max-age }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_EXCLUDE: ${{ inputs.exclude }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_NAMESPACE: ${{ inputs.namespace }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_IGNORE: ${{ inputs.ignore }}
        INPUT_STRICT: ${{ inputs.strict }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
