# As released. Never edit: every later release must read these.
apiVersion: fleetward.io/v1alpha1
kind: UsageRecordList
items:
  - metadata: {name: east.2026-01-31.bcdfghjk}
    spec:
      format: 1
      cluster: east
      day: "2026-01-31"
      epoch: bcdfghjk
      sequence: 144
      tenants:
        - name: atlas
          unmeteredSeconds: 90
          namespaces:
            # 2 cores, 4 GiB and 100 GiB for 24 hours; 1 GPU for 3 hours.
            - {name: atlas-prod, cpu: 172800000, memory: 362387865600, gpu: 10800, storage: 9059696640000}
  - metadata: {name: east.2026-01-31.lmnpqrst}
    spec:
      format: 1
      cluster: east
      day: "2026-01-31"
      epoch: lmnpqrst
      sequence: 2
      tenants:
        - name: atlas
          namespaces:
            # Half a core for 4 hours.
            - {name: atlas-dev, cpu: 7200000}
