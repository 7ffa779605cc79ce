apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.differential.topoplan.example}
spec:
  group: differential.topoplan.example
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              x-kubernetes-validations:
                - rule: "!has(oldSelf.engine) || has(self.engine)"
                - rule: "!has(self.timeout) || self.timeout <= duration('1h')"
              properties:
                size: {type: integer, minimum: 1, maximum: 100}
                color: {type: string, enum: [red, blue], default: blue}
                engine:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations: [{rule: self == oldSelf}]
                ratio: {type: number, x-kubernetes-validations: [{rule: self * 2.0 < 50.0}]}
                port: {x-kubernetes-int-or-string: true}
                timeout: {type: string, format: duration}
                memory:
                  type: string
                  maxLength: 20
                  x-kubernetes-validations:
                    - rule: isQuantity(self) && quantity(self).isLessThan(quantity('2Gi'))
                note: {type: string, nullable: true, pattern: "^[a-z]*$"}
                tags: {type: array, maxItems: 4, x-kubernetes-list-type: set, items: {type: string}}
                steps:
                  type: array
                  items:
                    type: object
                    properties: {run: {type: string, minLength: 1}, retries: {type: integer, default: 1}}
                pools:
                  type: array
                  maxItems: 10
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    properties:
                      name: {type: string}
                      count: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf}]}
                      zone: {type: string, default: west}
                listeners:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    required: [port]
                    properties: {port: {type: integer}, protocol: {type: string, default: TCP}}
                match: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
                options: {type: object, additionalProperties: {type: string}}
                limits:
                  type: object
                  default: {low: 0, high: 10}
                  x-kubernetes-validations: [{rule: self.low <= self.high}]
                  properties: {low: {type: integer, default: 0}, high: {type: integer, default: 10}}
                extra:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {known: {type: object, properties: {a: {type: string}}}}
                embedded:
                  type: object
                  x-kubernetes-embedded-resource: true
                  x-kubernetes-preserve-unknown-fields: true
