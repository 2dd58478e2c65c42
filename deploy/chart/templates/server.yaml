{{- $settings := include "rackwright.mergedSettings" . }}
{{- /* `helm upgrade --reuse-values` brings no value that a later chart has added. */}}
{{- $ssh := .Values.ssh | default (dict "strictHostKeyChecking" "accept-new" "knownHosts" "") }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tlsSecret) }}
{{- $metadata := dict "namespace" .Release.Namespace "name" .Release.Name }}
{{- /* Jobs that are processes in this Pod need their groups' environments and mounts here. */}}
{{- $groups := ternary list (include "rackwright.groups" . | fromYamlArray) (eq .Values.executor "kubernetes") }}
{{- $volumes := list }}
{{- $volumeMounts := list }}
{{- range $groups }}
{{- $volumes = concat $volumes .volumes }}
{{- $volumeMounts = concat $volumeMounts .volumeMounts }}
{{- end }}
{{- $labels := dict "app.kubernetes.io/name" "rackwright" "app.kubernetes.io/instance" .Release.Name }}
apiVersion: v1
kind: ConfigMap
metadata: {{ toJson $metadata }}
data:
  settings.yml: {{ quote $settings }}
---
apiVersion: v1
kind: ConfigMap
metadata: {namespace: {{ .Release.Namespace | quote }}, name: {{ .Release.Name }}-ssh}
data:
  ssh_config: {{ printf "StrictHostKeyChecking %s\n" (toString $ssh.strictHostKeyChecking) | quote }}
  ssh_known_hosts: {{ quote $ssh.knownHosts }}
---
apiVersion: v1
kind: PersistentVolumeClaim
# The operator polls a lost job for ever, so the store outlives the release.
metadata: {{ merge (dict "annotations" (dict "helm.sh/resource-policy" "keep")) $metadata | toJson }}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: {{ .Values.storage.size | quote }}}}
  {{- with .Values.storage.className }}
  storageClassName: {{ quote . }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata: {{ toJson $metadata }}
spec:
  selector: {{ toJson $labels }}
  # A draining server is not ready, and still has to answer polls.
  publishNotReadyAddresses: true
  ports: [{name: api, port: {{ ternary 80 443 (empty .Values.tlsSecret) }}, targetPort: api}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ toJson $metadata }}
spec:
  # One server owns the store.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {{ toJson $labels }}}
  template:
    metadata:
      labels: {{ toJson $labels }}
      annotations: {checksum/settings: {{ print $settings (toJson $ssh) | sha256sum | quote }}}
    spec:
      serviceAccountName: {{ .Release.Name }}-{{ ternary "server" "job" (eq .Values.executor "kubernetes") }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 100 }}
      securityContext: {{ toJson .Values.podSecurityContext }}
      enableServiceLinks: false
      containers:
        - name: server
          image: {{ include "rackwright.image" . }}
          command: [rackwright, serve]
          args:
            - --listen=0.0.0.0:8052
            - --state-dir=/var/lib/rackwright
            - --settings=/etc/rackwright/settings.yml
            - --executor={{ .Values.executor }}
            - --drain-seconds={{ .Values.drainSeconds }}
            {{- if .Values.tlsSecret }}
            - --tls-cert=/etc/rackwright-tls/tls.crt
            - --tls-key=/etc/rackwright-tls/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - {name: RACKWRIGHT_TOKEN, valueFrom: {secretKeyRef: {name: {{ quote .Values.tokenSecret }}, key: token}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: POD_UID, valueFrom: {fieldRef: {fieldPath: metadata.uid}}}
            {{- with .Values.webhookSecret }}
            - {name: RACKWRIGHT_WEBHOOK_URL, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: url}}}
            {{- end }}
            {{- range $group := $groups }}
            {{- range .env }}
            - {{ merge (dict "name" (printf "RACKWRIGHT_GROUP_%s_%s" (upper $group.name) .name)) . | toJson }}
            {{- end }}
            {{- end }}
          envFrom:
            {{- range ternary list .Values.envFrom (eq .Values.executor "kubernetes") }}
            - {{ toJson . }}
            {{- end }}
            {{- with .Values.configAsCodeSecret }}
            - {prefix: RACKWRIGHT_GROUP_CONFIGASCODE_, secretRef: {name: {{ quote . }}, optional: true}}
            {{- end }}
            {{- range $group := $groups }}
            {{- range concat .envFrom $.Values.envFrom }}
            - {{ merge (dict "prefix" (printf "RACKWRIGHT_GROUP_%s_%s" (upper $group.name) (.prefix | default ""))) . | toJson }}
            {{- end }}
            {{- end }}
          ports: [{name: api, containerPort: 8052}]
          livenessProbe: {httpGet: {path: /healthz, port: api, scheme: {{ $scheme }}}}
          readinessProbe: {httpGet: {path: /readyz, port: api, scheme: {{ $scheme }}}}
          resources: {{ toJson .Values.resources }}
          securityContext: {{- include "rackwright.securityContext" . | nindent 12 }}
          volumeMounts:
            - {name: state, mountPath: /var/lib/rackwright}
            - {name: settings, mountPath: /etc/rackwright, readOnly: true}
            - {name: tmp, mountPath: /tmp}
            {{- include "rackwright.sshMounts" . | nindent 12 }}
            {{- range uniq $volumeMounts }}
            - {{ toJson . }}
            {{- end }}
            {{- if .Values.tlsSecret }}
            - {name: tls, mountPath: /etc/rackwright-tls, readOnly: true}
            {{- end }}
            {{- if .Values.usersSecret }}
            - {name: users, mountPath: /etc/rackwright-users, readOnly: true}
            {{- end }}
      volumes:
        - {name: state, persistentVolumeClaim: {claimName: {{ .Release.Name }}}}
        - {name: settings, configMap: {name: {{ .Release.Name }}}}
        - {name: tmp, emptyDir: {}}
        {{- include "rackwright.sshVolumes" . | nindent 8 }}
        {{- range uniq $volumes }}
        - {{ toJson . }}
        {{- end }}
        {{- with .Values.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.usersSecret }}
        - {name: users, secret: {secretName: {{ quote . }}}}
        {{- end }}
