# docs/ci.md says how to use this action.
name: npuport
description: Find what would not run on an Ascend NPU, and verify the port on an emulator.
inputs:
  path:
    description: The project's folder.
    default: "."
  run:
    description: A short command of the project, to verify the port with. With none, the project is only scanned.
    default: ""
  chip:
    description: The chip to review for. With none, that of the project's settings.
    default: ""
  wheel:
    description: The path or URL of a wheel of npuport. With none, this revision is compiled, which takes minutes.
    default: ""
outputs:
  sarif:
    description: The findings, as a SARIF file.
    value: ${{ runner.temp }}/npuport.sarif
  html:
    description: The review's page, if `run` was given.
    value: ${{ runner.temp }}/npuport.html
runs:
  using: composite
  steps:
    # Inputs reach the shell as variables, so that none is read as a part of the script.
    - name: Install npuport
      shell: bash
      env:
        WHEEL: ${{ inputs.wheel }}
        COMMAND: ${{ inputs.run }}
      run: |
        [ -n "$COMMAND" ] || export NPUPORT_TORCH_RELEASES=none
        python -m pip install -- "${WHEEL:-$GITHUB_ACTION_PATH}"
    - name: Review
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        COMMAND: ${{ inputs.run }}
        CHIP: ${{ inputs.chip }}
      run: |
        options=(--no-report --sarif "$RUNNER_TEMP/npuport.sarif" ${CHIP:+"--chip=$CHIP"})
        if [ -n "$COMMAND" ]; then
          options+=("--run=$COMMAND" --html "$RUNNER_TEMP/npuport.html")
        else
          options+=(--scan-only)
        fi
        python -m npuport review "${options[@]}" -- "$PROJECT"
