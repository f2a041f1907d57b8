- id: tideway-check
  name: tideway check
  description: Find install and teardown deadlocks in Kubernetes manifests.
  entry: tideway check
  language: system
  # A deadlock lies between files, so the whole tree is checked, whichever of them changed.
  pass_filenames: false
  files: \.(ya?ml|json|tpl)$
