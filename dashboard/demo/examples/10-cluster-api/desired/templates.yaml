apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSClusterTemplate
metadata:
  name: standard-v3
  namespace: platform
spec:
  template:
    spec:
      controlPlaneLoadBalancer: {loadBalancerType: nlb}
---
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: KubeadmControlPlaneTemplate
metadata:
  name: standard-v5
  namespace: platform
spec:
  template:
    spec:
      kubeadmConfigSpec:
        initConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
            - {name: cloud-provider, value: external}
        joinConfiguration:
          nodeRegistration:
            kubeletExtraArgs:
            - {name: cloud-provider, value: external}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: control-plane-v2
  namespace: platform
spec:
  template:
    spec:
      instanceType: m7i.xlarge
      iamInstanceProfile: control-plane
      rootVolume: {size: 80, type: gp3}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: general-v2
  namespace: platform
spec:
  template:
    spec:
      instanceType: m7i.2xlarge
      iamInstanceProfile: nodes
      rootVolume: {size: 120, type: gp3}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSMachineTemplate
metadata:
  name: gpu-v1
  namespace: platform
spec:
  template:
    spec:
      instanceType: g6.4xlarge
      iamInstanceProfile: nodes
      rootVolume: {size: 250, type: gp3}
      ami: {id: ami-05f2a8c47e1b9d306}
---
apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
kind: KubeadmConfigTemplate
metadata:
  name: worker-v4
  namespace: platform
spec:
  template:
    spec:
      joinConfiguration:
        nodeRegistration:
          kubeletExtraArgs:
          - {name: cloud-provider, value: external}
