resources:
  - web.yaml
  - worker.yaml
configMapGenerator:
  - name: settings
    envs:
      - settings.env
