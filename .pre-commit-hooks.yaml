- id: revalidate
  name: revalidate
  description: Rerun the checks whose inputs changed.
  entry: revalidate run
  language: golang
  pass_filenames: false
  always_run: true
  require_serial: true
- id: revalidate-system
  name: revalidate
  description: Rerun the checks whose inputs changed, with the revalidate that is on PATH.
  entry: revalidate run
  language: system
  pass_filenames: false
  always_run: true
  require_serial: true
