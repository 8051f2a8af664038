name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

# One deploy at a time. A newer push waits, and never interrupts an apply.
concurrency:
  group: deploy
  cancel-in-progress: false

defaults:
  run:
    shell: bash

jobs:
  deploy:
    runs-on: ubuntu-latest
    environment: production
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false # The wrapper would stand between Terraform and its exit codes and signals.

      - name: Install Countersign
        env:
          ARCHIVE: ${{ vars.COUNTERSIGN_ARCHIVE }}
          SHA256: ${{ vars.COUNTERSIGN_SHA256 }}
        run: |
          mkdir -p "$RUNNER_TEMP/countersign"
          cd "$RUNNER_TEMP/countersign"
          curl --fail --silent --show-error --location --output archive.tar.gz "$ARCHIVE"
          echo "$SHA256  archive.tar.gz" | sha256sum --check
          tar -xzf archive.tar.gz --strip-components=1
          pwd >> "$GITHUB_PATH"

      - name: Plan
        id: plan
        run: |
          terraform init -input=false
          status=0
          terraform plan -input=false -detailed-exitcode -out=tfplan || status=$?
          case $status in
            0) ;;
            2) echo "changes=true" >> "$GITHUB_OUTPUT" ;;
            *) exit "$status" ;;
          esac

      - name: Ask, then apply
        if: steps.plan.outputs.changes == 'true'
        env:
          COUNTERSIGN_URL: ${{ vars.COUNTERSIGN_URL }}
          COUNTERSIGN_KEY: ${{ secrets.COUNTERSIGN_KEY }}
        # With exec, the signal of a cancelled job reaches countersign and not the shell.
        run: |
          terraform show -no-color tfplan > plan.txt
          exec countersign run --bind tfplan --attach plan.txt --timeout 1h --withdraw \
            --explain "Commit $GITHUB_SHA, started by $GITHUB_TRIGGERING_ACTOR: $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" \
            -- terraform apply tfplan
