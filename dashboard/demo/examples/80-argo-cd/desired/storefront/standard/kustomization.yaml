resources:
  - ../base
