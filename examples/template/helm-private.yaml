# A chart from a repository that has a private authority, pinned to one archive. Its credentials are outside the hub's
# namespace, so the status of whatever uses the Template says what to grant the hub.
apiVersion: templates.stakater.com/v1alpha1
kind: Template
metadata:
  name: log-shipper
parameters:
  - name: COST_CENTER
    required: true
    validation: ^[0-9]+$
resources:
  helm:
    chart:
      repository:
        name: log-shipper
        repoUrl: https://charts.example.com/internal
        version: 2.1.0
        digest: sha256:9f2c1d0b6a7e48c3b5d4f6e7a8091b2c3d4e5f60718293a4b5c6d7e8f9012345
        username: {namespace: platform, name: charts, key: username}
        password: {namespace: platform, name: charts, key: password}
        caBundle: |
          -----BEGIN CERTIFICATE-----
          MIIBjjCCATOgAwIBAgIUY0GhtBokabsUzafKhkfS0CtWRcUwCgYIKoZIzj0EAwIw
          HDEaMBgGA1UEAwwRRXhhbXBsZSBhdXRob3JpdHkwHhcNMjYxMjMxMTI0MTI0WhcN
          MjcwMTAxMTI0MTI0WjAcMRowGAYDVQQDDBFFeGFtcGxlIGF1dGhvcml0eTBZMBMG
          ByqGSM49AgEGCCqGSM49AwEHA0IABD17bFEWYnuvuDrhDLK2gxw7HIS2yDI1PmcL
          a5a4xP7Bbir0GBv2n1ELBLlOaQif6X8mJ5di6izvfq1bJXcx8mKjUzBRMB0GA1Ud
          DgQWBBReW8NjAUVh3QlAXaLEAIZHtEkpMTAfBgNVHSMEGDAWgBReW8NjAUVh3QlA
          XaLEAIZHtEkpMTAPBgNVHRMBAf8EBTADAQH/MAoGCCqGSM49BAMCA0kAMEYCIQCi
          2BaITzEqeRSc3dFcwX5iHVlrKqWH7oZdL8rIufCyGgIhAOD771YiTDKUcNN9VTaE
          CK3xxxeLMxx4piLJ65hRySFV
          -----END CERTIFICATE-----
    setValues:
      - name: costCenter
        value: ${COST_CENTER}
        forceString: true
