# Gates a candidate wheel of MXNet against the last release. Copy it to .github/workflows/gate.yml, and set the
# repository variable SWEEP_SOURCE to what pip should install sweep from, such as git+https://HOST/sweep@TAG.
#
# A workflow that calls this one must grant it the permissions below, or GitHub refuses to start it:
#
#   gate:
#     needs: build-wheel
#     permissions:
#       actions: read
#       contents: read
#     uses: ./.github/workflows/gate.yml
#     with: {artifact: wheel}
name: Gate a candidate

on:
  # From the workflow that builds the wheel and uploads it as an artifact.
  workflow_call:
    inputs:
      artifact:
        description: The artifact that holds the candidate wheel
        type: string
        required: true
      release:
        description: The last release, as a pip requirement
        type: string
        default: mxnet==1.9.1
  workflow_dispatch:
    inputs:
      run:
        description: The id of the workflow run that built the wheel
        type: string
        required: true
      artifact:
        description: The artifact that holds the candidate wheel
        type: string
        required: true
      release:
        description: The last release, as a pip requirement
        type: string
        default: mxnet==1.9.1

permissions:
  actions: read
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    env:
      RELEASE: ${{ inputs.release }}
      SWEEP_SOURCE: ${{ vars.SWEEP_SOURCE }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          # The releases need Python 3.11 at most. Your wheel gets the version that its name asks for, so list that too.
          python-version: |
            3.12
            3.11
      - uses: actions/download-artifact@v5
        with:
          name: ${{ inputs.artifact }}
          path: candidate-wheel
          run-id: ${{ inputs.run || github.run_id }}
          github-token: ${{ github.token }}

      - name: Install sweep
        run: |
          sudo apt-get update
          sudo apt-get install --yes libgomp1 libquadmath0
          python -m pip install "${SWEEP_SOURCE:?Set the repository variable SWEEP_SOURCE}"

      # known-defects.yaml, if you have one, lists the changes that your fork makes on purpose.
      - name: Gate the candidate
        run: |
          known=()
          if [[ -f known-defects.yaml ]]; then known=(--known known-defects.yaml); fi
          sweep run all --build candidate-wheel/*.whl --baseline-build "$RELEASE" "${known[@]}" \
            --out results/candidate --junit results/gate.xml --markdown "$GITHUB_STEP_SUMMARY"

      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sweep-results
          path: |
            results/gate.xml
            results/candidate
