# One job without the server. The ServiceAccount comes with the chart, and the settings are those that AAP's jobs use.
apiVersion: batch/v1
kind: Job
metadata:
  name: external-access-demo
spec:
  # A rerun converges, so a job that was cut off can simply be tried again.
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      serviceAccountName: rackwright-job
      terminationGracePeriodSeconds: 90
      containers:
        - name: job
          image: rackwright
          command: [rackwright, run, external_access, --resource, clusterorder/demo, --namespace, $(POD_NAMESPACE), --json-events]
          env:
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          envFrom:
            - configMapRef: {name: cluster-fulfillment-ig, optional: true}
            - secretRef: {name: cluster-fulfillment-ig}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
