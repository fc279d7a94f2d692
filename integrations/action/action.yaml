name: krm-overlay review
description: Validates what a repository deploys, and comments on a pull request with what it changes there.
inputs:
  path:
    description: The folder to review.
    default: "."
  rev:
    description: What to compare, as for `diff --rev`. By default, the checked-out commit and its first parent.
    default: ""
  flags:
    description: More flags for both `validate` and `diff`, such as `--enable-helm`, separated by spaces.
    default: ""
  validate-flags:
    description: More flags for `validate`, such as `--schemas crds --kube-version 1.34`.
    default: ""
  comment:
    description: Whether to comment on the pull request. The report is always the job's summary.
    default: "true"
  token:
    description: A token that may write to pull requests.
    default: ${{ github.token }}
outputs:
  changed:
    description: "`true` if the report has a change, or a root that could not be compared."
    value: ${{ steps.review.outputs.changed }}
runs:
  using: composite
  steps:
    - id: review
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/review"
      env:
        REVIEW_PATH: ${{ inputs.path }}
        REVIEW_REV: ${{ inputs.rev }}
        REVIEW_FLAGS: ${{ inputs.flags }}
        REVIEW_VALIDATE_FLAGS: ${{ inputs.validate-flags }}
        # A pull request from a fork may not write comments.
        REVIEW_PULL_REQUEST: ${{ inputs.comment == 'true' && github.event.pull_request.head.repo.full_name == github.repository && github.event.number || '' }}
        REVIEW_RELEASE: ${{ github.server_url }}/${{ github.action_repository }}/releases/download/${{ github.action_ref }}
        REVIEW_TOKEN: ${{ inputs.token }}
