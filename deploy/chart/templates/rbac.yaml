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
{{- if (.Values.settings).audit }}
{{ include "rackwright.grant" (merge (dict "name" "audit" "rules" $rights.audit) $job) }}
{{- end }}
{{- if ((.Values.settings).users).kubernetes }}
{{- $account := ternary "server" "job" (eq .Values.executor "kubernetes") }}
{{ include "rackwright.grant" (dict "release" .Release "account" $account "name" "users" "rules" $rights.users) }}
{{- /* To be bound to people. */}}
{{- range $role, $verb := dict "viewer" "get" "launcher" "create" "reviewer" "approve" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {namespace: {{ $.Release.Namespace | quote }}, name: {{ $.Release.Name }}-{{ $role }}}
rules: [{apiGroups: [rackwright.osac.openshift.io], resources: [jobs], verbs: [{{ $verb }}]}]
{{- end }}
{{- end }}
