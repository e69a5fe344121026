{{- /*
The hub has these two files built in, and grants no request unless the cluster's copies have the same specs.
They stay at an uninstall, as the CRDs do. Kubernetes has admission policies from 1.30.
*/}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- range list "policy" "binding" }}
---
{{ $.Files.Get (printf "admission/%s.yaml" .) | trim }}
{{- end }}
{{- end }}
