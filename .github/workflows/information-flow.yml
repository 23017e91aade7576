# Verifies information flow, and shows each leak in code scanning.
#
# To use it in your repository, copy it and change the three variables under `env`.
name: Information flow

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      verifier:
        description: What decides the proofs
        type: choice
        options: [builtin, boogie, smack]
        default: builtin

permissions:
  contents: read
  security-events: write

env:
  # Where `cargo install` gets `cargo ifc`. In your repository: --git URL cargo-ifc
  IFC_SOURCE: --path verify
  # Cargo's options for the code to verify.
  IFC_TARGETS: --package secure-store --all-targets
  # builtin needs nothing more. smack needs a runner that has it on the PATH, labelled `smack`.
  IFC_VERIFIER: ${{ inputs.verifier || vars.IFC_VERIFIER || 'builtin' }}

jobs:
  verify:
    runs-on: ${{ (inputs.verifier || vars.IFC_VERIFIER) == 'smack' && 'smack' || 'ubuntu-24.04' }}
    steps:
      - uses: actions/checkout@v4

      - name: Install cargo ifc
        run: xargs cargo install --locked <<<"$IFC_SOURCE"

      - name: Install Boogie
        if: env.IFC_VERIFIER == 'boogie'
        run: sudo apt-get update && sudo apt-get install --yes boogie z3

      # Each exits with 1 on a leak, 2 on an error and 3 if undecided, and so fails the job.
      - name: Check the fixed labels
        run: |
          read -ra targets <<<"$IFC_TARGETS"
          cargo ifc check "${targets[@]}" --message-format sarif >check.sarif

      - name: Prove the harnesses
        if: ${{ !cancelled() }}
        run: |
          read -ra targets <<<"$IFC_TARGETS"
          cargo ifc prove "${targets[@]}" --verifier "$IFC_VERIFIER" --message-format sarif >prove.sarif

      - name: Upload what check found
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: check.sarif
          category: ifc-check

      - name: Upload what prove found
        if: ${{ !cancelled() }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: prove.sarif
          category: ifc-prove
