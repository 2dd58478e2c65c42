{{- $rights := .Files.Get "rights.yaml" | fromYaml }}
{{- $job := dict "release" .Release "account" "job" }}
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: {{ .Release.Namespace | quote }}, name: {{ .Release.Name }}-job}
{{ include "rackwright.grant" (merge (dict "name" "clusters" "rules" $rights.clusters) $job) }}
{{ include "rackwright.grant" (merge (dict "name" "agents" "namespace" .Values.agentNamespace "rules" (concat $rights.claims $rights.agents)) $job) }}
{{ include "rackwright.grant" (merge (dict "name" "leases" "namespace" .Release.Namespace "rules" $rights.leases) $job) }}
{{ include "rackwright.grant" (merge (dict "name" "workers" "namespace" .Release.Namespace "rules" $rights.agents) $job) }}
{{- if .Values.metallb }}
{{ include "rackwright.grant" (merge (dict "name" "machines" "rules" $rights.machines) $job) }}
{{ include "rackwright.grant" (merge (dict "name" "pools" "namespace" "metallb-system" "rules" $rights.pools) $job) }}
{{- end }}
{{- if eq .Values.executor "kubernetes" }}
---
apiVersion: v1
kind: ServiceAccount
metadata: {namespace: {{ .Release.Namespace | quote }}, name: {{ .Release.Name }}-server}
{{ include "rackwright.grant" (dict "release" .Release "account" "server" "name" "executor" "namespace" .Release.Namespace "rules" $rights.executor) }}
{{- end }}
