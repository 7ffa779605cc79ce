# PostgreSQL, Redis, an Ingress and the Secret `topoplan` are yours to provide.
# See docs/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: topoplan
labels:
  - pairs:
      app.kubernetes.io/name: topoplan
    includeSelectors: true
resources:
  - namespace.yaml
  - web.yaml
  - worker.yaml
  - scheduler.yaml
patches:
  - path: pod.yaml
    target:
      kind: Deployment
configMapGenerator:
  - name: topoplan
    literals:
      - TOPOPLAN_PUBLIC_URL=https://topoplan.example.com
      - TOPOPLAN_ALLOWED_HOSTS=* # Prometheus calls each pod by its address.
      - TOPOPLAN_WORKER_CONCURRENCY=2
      - TOPOPLAN_PLAN_SHARDS=4
      - TOPOPLAN_JOB_MEMORY_MB=2048
      - TOPOPLAN_SHUTDOWN_SECONDS=110
images:
  - name: topoplan
    newTag: 0.3.0
