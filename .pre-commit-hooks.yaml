# docs/ci.md says how to use this hook.
- id: npuport
  name: npuport
  description: Fail on code that would not run on an Ascend NPU, beyond the project's baseline.
  entry: npuport review . --scan-only --no-report
  # A source install compiles for minutes, so the hook uses the npuport that is on PATH.
  language: system
  pass_filenames: false
