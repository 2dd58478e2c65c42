{{- define "rackwright.image" -}}
{{ required "set image to one that is built from deploy/Containerfile" .Values.image | quote }}
{{- end }}

{{- define "rackwright.securityContext" -}}
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
readOnlyRootFilesystem: true
runAsNonRoot: true
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "rackwright.settings" -}}
version: 1
environment:
  RACKWRIGHT_AGENT_NAMESPACE: {{ .Values.agentNamespace | quote }}
  RACKWRIGHT_REGISTRY_NAMESPACE: {{ .Values.agentNamespace | quote }}
{{- if .Values.usersSecret }}
users: {file: /etc/rackwright-users/users.yml}
{{- end }}
{{- $groups := include "rackwright.groups" . | fromYamlArray }}
groups: {{ if not $groups }}[]{{ end }}
  {{- range $groups }}
  - name: {{ .name | quote }}
    templates: {{ toJson .templates }}
    kubernetes:
      pod:
        volumes: {{ toJson .volumes }}
        {{- with .serviceAccountName }}
        serviceAccountName: {{ quote . }}
        {{- end }}
      container: {{ pick . "env" "envFrom" "volumeMounts" | toJson }}
  {{- end }}
kubernetes:
  pod:
    serviceAccountName: {{ .Release.Name }}-job
    volumes: [{name: tmp, emptyDir: {}}]
  container:
    image: {{ include "rackwright.image" . }}
    envFrom: {{ toJson .Values.envFrom }}
    volumeMounts: [{name: tmp, mountPath: /tmp}]
    securityContext: {{- include "rackwright.securityContext" . | nindent 6 }}
{{- end }}

{{- define "rackwright.sshVolumes" -}}
- {name: ssh-settings, configMap: {name: {{ .Release.Name }}-ssh}}
{{- end }}

{{- define "rackwright.sshMounts" -}}
- {name: ssh-settings, mountPath: /etc/ssh/ssh_config, subPath: ssh_config, readOnly: true}
- {name: ssh-settings, mountPath: /etc/ssh/ssh_known_hosts, subPath: ssh_known_hosts, readOnly: true}
{{- end }}

{{/* The user's lists replace the chart's, so what every job needs is added afterwards. */}}
{{- define "rackwright.mergedSettings" -}}
{{- $all := mergeOverwrite (include "rackwright.settings" . | fromYaml) (deepCopy .Values.settings) }}
{{- with $all.kubernetes.pod }}
{{- $_ := set . "volumes" (concat (.volumes | default list) (include "rackwright.sshVolumes" $ | fromYamlArray)) }}
{{- end }}
{{- with $all.kubernetes.container }}
{{- $_ := set . "volumeMounts" (concat (.volumeMounts | default list) (include "rackwright.sshMounts" $ | fromYamlArray)) }}
{{- end }}
{{- toYaml $all }}
{{- end }}

{{/* The groups in their order, each with name, templates, env, envFrom, volumes and volumeMounts. */}}
{{- define "rackwright.groups" -}}
{{- $byOrder := dict }}
{{- range $name, $group := .Values.groups }}
{{- $env := $group.env | default list }}
{{- $mounts := deepCopy ($group.mounts | default dict) }}
{{- if and $group.remoteCluster ($.Values.remoteCluster).secretName }}
{{- $env = append $env (dict "name" "OSAC_REMOTE_CLUSTER_KUBECONFIG" "value" "/etc/osac/remote-cluster-kubeconfig") }}
{{- $items := list (dict "key" $.Values.remoteCluster.key "path" "remote-cluster-kubeconfig") }}
{{- $_ := set $mounts "/etc/osac" (dict "secret" (dict "secretName" $.Values.remoteCluster.secretName "items" $items)) }}
{{- end }}
{{- $volumes := list }}
{{- $volumeMounts := list }}
{{- range $path, $source := $mounts }}
{{- $volume := printf "mount-%s" (sha256sum $path | trunc 8) }}
{{- $volumes = append $volumes (merge (dict "name" $volume) $source) }}
{{- $volumeMounts = append $volumeMounts (dict "name" $volume "mountPath" $path "readOnly" true) }}
{{- end }}
{{- $entry := dict "name" $name "env" $env "envFrom" ($group.envFrom | default list) "volumes" $volumes "volumeMounts" $volumeMounts }}
{{- $_ := set $byOrder (printf "%04d %s" (int $group.order) $name) (merge $entry (pick $group "templates" "serviceAccountName")) }}
{{- end }}
{{- range $byOrder }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* A Role and its binding. Takes release, name, account, namespace and rules. */}}
{{- define "rackwright.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $name := printf "%s-%s-%s" .release.Namespace .release.Name .name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
rules: {{ toJson .rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $name }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $name }}}
subjects: [{kind: ServiceAccount, namespace: {{ .release.Namespace | quote }}, name: {{ .release.Name }}-{{ .account }}}]
{{- end }}
