apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata:
  name: postgres
spec:
  compositeTypeRef:
    apiVersion: platform.example.org/v1
    kind: Database
  mode: Pipeline
  pipeline:
    - step: compose
      functionRef:
        name: function-patch-and-transform
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        patchSets:
          - name: common
            patches:
              - fromFieldPath: spec.region
                toFieldPath: spec.forProvider.region
              - fromFieldPath: spec.onDelete
                toFieldPath: spec.managementPolicies
                transforms:
                  - type: map
                    map:
                      Delete: ["*"]
                      Keep: [Observe, Create, Update, LateInitialize]
        resources:
          - name: instance
            base:
              apiVersion: rds.aws.m.upbound.io/v1beta1
              kind: Instance
              spec:
                forProvider:
                  engine: postgres
                  engineVersion: "16.4"
                  backupRetentionPeriod: 30
                  tags:
                    managed-by: crossplane
            patches:
              - type: PatchSet
                patchSetName: common
              - fromFieldPath: spec.size
                toFieldPath: spec.forProvider.instanceClass
                transforms:
                  - type: map
                    map:
                      small: db.t4g.medium
                      large: db.r6g.xlarge
              - fromFieldPath: spec.costCenter
                toFieldPath: spec.forProvider.tags[cost-centre]
              - type: ToCompositeFieldPath
                fromFieldPath: status.atProvider.arn
                toFieldPath: status.instanceArn
          - name: vault-selection
            base:
              apiVersion: backup.aws.m.upbound.io/v1beta1
              kind: Selection
              spec:
                forProvider:
                  name: databases
                  planIdRef:
                    name: shared-vault
            patches:
              - type: PatchSet
                patchSetName: common
              - fromFieldPath: status.instanceArn
                toFieldPath: spec.forProvider.resources[0]
                policy:
                  fromFieldPath: Required
