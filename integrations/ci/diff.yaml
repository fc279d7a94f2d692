# A GitHub Actions workflow that validates what a repository deploys, and comments on a pull request
# with what it changes there. Replace OWNER with the account that publishes krm-overlay.
name: resource changes
on: [pull_request]
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: OWNER/krm-overlay/integrations/action@v0.2.0
