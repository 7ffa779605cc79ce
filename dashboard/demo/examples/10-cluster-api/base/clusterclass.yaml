apiVersion: cluster.x-k8s.io/v1beta2
kind: ClusterClass
metadata:
  name: standard
  namespace: platform
spec:
  infrastructure:
    templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, name: standard-v3}
  controlPlane:
    templateRef: {apiVersion: controlplane.cluster.x-k8s.io/v1beta2, kind: KubeadmControlPlaneTemplate, name: standard-v5}
    machineInfrastructure:
      templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: control-plane-v2}
  workers:
    machineDeployments:
    - class: general
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: worker-v4}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: general-v2}
    - class: gpu
      bootstrap:
        templateRef: {apiVersion: bootstrap.cluster.x-k8s.io/v1beta2, kind: KubeadmConfigTemplate, name: worker-v4}
      infrastructure:
        templateRef: {apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSMachineTemplate, name: gpu-v1}
  variables:
  - name: region
    required: true
    schema:
      openAPIV3Schema:
        type: string
        enum: [eu-west-1, us-east-1, ap-southeast-2]
  - name: pinnedImage
    required: false
    schema:
      openAPIV3Schema:
        type: string
        description: An image to keep instead of the region's current one.
        pattern: ^ami-[0-9a-f]{17}$
  - name: maxPods
    required: true
    schema:
      openAPIV3Schema: {type: integer, minimum: 10, maximum: 250, default: 110}
  patches:
  - name: region
    definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSClusterTemplate
        matchResources: {infrastructureCluster: true}
      jsonPatches:
      - op: add
        path: /spec/template/spec/region
        valueFrom: {variable: region}
  - name: node-image
    definitions:
    - selector:
        apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
        kind: AWSMachineTemplate
        matchResources:
          controlPlane: true
          machineDeploymentClass: {names: [general]}
      jsonPatches:
      - op: add
        path: /spec/template/spec/ami
        valueFrom:
          template: |
            {{- $images := dict
                  "eu-west-1" "ami-0a41c7d20b6e93f15"
                  "us-east-1" "ami-07be52f9c3d18a640"
                  "ap-southeast-2" "ami-0d93e6b1f4a07c582" }}
            id: {{ .pinnedImage | default (get $images .region) }}
  - name: max-pods
    definitions:
    - selector:
        apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
        kind: KubeadmConfigTemplate
        matchResources:
          machineDeploymentClass: {names: ['*']}
      jsonPatches:
      - op: add
        path: /spec/template/spec/joinConfiguration/nodeRegistration/kubeletExtraArgs/-
        valueFrom:
          template: '{name: max-pods, value: "{{ .maxPods }}"}'
