# Runs verso retain on a fleet every hour. Run the config once without --yes first, and read
# its plan. policies/s3-fleet.json is the policy of the service account's role.
apiVersion: v1
kind: ConfigMap
metadata:
  name: backup-retention
data:
  retain.yaml: |
    defaults:
      preset: etcd-manager
      grace: 7d
      max-age: 2h
    targets:
      - s3://my-state/*/backups/etcd/*
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: backup-retention
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # Wrong usage, or only held backups remain: a retry now would not help.
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 3]}
      template:
        spec:
          restartPolicy: Never
          serviceAccountName: backup-retention # bound to a role for the bucket
          containers:
            - name: verso
              image: your-registry/verso
              args: [retain, --config, /etc/verso/retain.yaml, --push-gateway, "http://pushgateway.monitoring:9091", --yes]
              env:
                - {name: ETCD_MANAGER_DAILY_BACKUPS_RETENTION, value: 90d}
              securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
              volumeMounts:
                - {name: config, mountPath: /etc/verso}
          volumes:
            - name: config
              configMap: {name: backup-retention}
