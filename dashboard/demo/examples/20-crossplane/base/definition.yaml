apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata:
  name: databases.platform.example.org
spec:
  group: platform.example.org
  scope: Namespaced
  names:
    kind: Database
    plural: databases
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size:
                  type: string
                  enum: [small, large]
                region:
                  type: string
                  default: eu-west-1
                costCentre:
                  type: string
                onDelete:
                  type: string
                  enum: [Delete, Keep]
                  default: Delete
            status:
              type: object
              properties:
                instanceArn:
                  type: string
