apiVersion: batch/v1
kind: Job
metadata:
  name: !set name
  namespace: !set namespace
  labels: !set labels
spec:
  completionMode: Indexed
  completions: !set shards
  parallelism: !set parallelism
  backoffLimitPerIndex: !set retries
  podFailurePolicy:
    rules:
      # An eviction is not counted.
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget, status: "True"}]
      # Wrong usage, or a crash, stops all shards.
      - action: FailJob
        onExitCodes: {containerName: verso, operator: In, values: [2]}
      # A retry would end the same way, as with locks or differences. The other shards go on.
      - action: FailIndex
        onExitCodes: {containerName: verso, operator: In, values: [3, 4, 5]}
  template:
    metadata:
      labels: !set labels
      annotations: !set annotations
    spec:
      restartPolicy: Never
      serviceAccountName: !set serviceAccount
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: verso
          image: !set image
          # Kubernetes reads $$ as $.
          args: !set args
          env: !set env
          envFrom: !set envFrom
          resources:
            requests:
              cpu: !set cpu
              memory: !set memory
            limits:
              memory: !set memory
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: input, mountPath: /etc/verso, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: input
          downwardAPI:
            items:
              - path: input
                fieldRef:
                  fieldPath: metadata.annotations['versofs/input']
        - {name: tmp, emptyDir: {}}
