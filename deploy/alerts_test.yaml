# promtool test rules alerts_test.yaml
# A check without exp_alerts expects none.
rule_files: [alerts.yaml]
evaluation_interval: 1h

tests:
  # A healthy job.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+3600x175
      - series: 'verso_last_run_exit_code{command="retain",target="s3://b/a"}'
        values: 0+0x175
      - series: 'verso_last_success_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+3600x175
      - series: 'verso_newest_backup_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+3600x175
      - series: 'verso_last_run_locked_versions{command="retain",target="s3://b/a"}'
        values: 0+0x175
    alert_rule_test:
      - eval_time: 170h
        alertname: VersoRunFailed
      - eval_time: 170h
        alertname: VersoNoRecentSuccess
      - eval_time: 170h
        alertname: VersoNeverSucceeded
      - eval_time: 170h
        alertname: VersoStoppedWhileLocked
      - eval_time: 170h
        alertname: VersoLocked
      - eval_time: 170h
        alertname: VersoBackupTooOld
      - eval_time: 170h
        alertname: VersoMetricsMissing

  # A config that broke after one success.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",config="/etc/retain.yaml"}'
        values: 0+3600x175
      - series: 'verso_last_run_exit_code{command="retain",config="/etc/retain.yaml"}'
        values: 2+0x175
      - series: 'verso_last_success_timestamp_seconds{command="retain",config="/etc/retain.yaml"}'
        values: 0+0x175
    alert_rule_test:
      - eval_time: 2h
        alertname: VersoRunFailed
        exp_alerts:
          - exp_labels: {severity: warning, command: retain, config: /etc/retain.yaml}
            exp_annotations: {summary: 'verso retain failed on /etc/retain.yaml'}
      - eval_time: 49h
        alertname: VersoNoRecentSuccess
      - eval_time: 51h
        alertname: VersoNoRecentSuccess
        exp_alerts:
          - exp_labels: {severity: critical, command: retain, config: /etc/retain.yaml}
            exp_annotations: {summary: 'verso retain has not succeeded for two days on /etc/retain.yaml'}

  # A job that only makes dry runs.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+3600x175
      - series: 'verso_last_run_exit_code{command="retain",target="s3://b/a"}'
        values: 0+0x175
    alert_rule_test:
      - eval_time: 27h
        alertname: VersoNeverSucceeded
        exp_alerts:
          - exp_labels: {severity: critical, command: retain, target: "s3://b/a"}
            exp_annotations: {summary: 'verso retain has never succeeded on s3://b/a'}

  # A job that keeps meeting locks.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+3600x175
      - series: 'verso_last_run_exit_code{command="retain",target="s3://b/a"}'
        values: 3+0x175
      - series: 'verso_last_success_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+0x175
      - series: 'verso_last_run_locked_versions{command="retain",target="s3://b/a"}'
        values: 4+0x175
    alert_rule_test:
      - eval_time: 60h
        alertname: VersoRunFailed
      - eval_time: 60h
        alertname: VersoNoRecentSuccess
      - eval_time: 60h
        alertname: VersoStoppedWhileLocked
      - eval_time: 60h
        alertname: VersoLocked
      - eval_time: 170h
        alertname: VersoLocked
        exp_alerts:
          - exp_labels: {severity: info, command: retain, target: "s3://b/a"}
            exp_annotations: {summary: 'Locks have held up verso retain for a week on s3://b/a'}

  # Retention whose backups always wait for a lock to end.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_exit_code{command="retain",target="s3://b/a"}'
        values: 0+0x175
      - series: 'verso_last_run_locked_versions{command="retain",target="s3://b/a"}'
        values: 4+0x175
    alert_rule_test:
      - eval_time: 170h
        alertname: VersoLocked

  # A job that met locks, and then stopped.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+0x175
      - series: 'verso_last_run_exit_code{command="retain",target="s3://b/a"}'
        values: 3+0x175
    alert_rule_test:
      - eval_time: 51h
        alertname: VersoStoppedWhileLocked
        exp_alerts:
          - exp_labels: {severity: critical, command: retain, target: "s3://b/a"}
            exp_annotations: {summary: 'verso retain has not run for two days on s3://b/a'}

  # One of two nodes has stopped taking backups.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",target="s3://b/a"}'
        values: 0+3600x175
      - series: 'verso_last_run_exit_code{command="retain",target="s3://b/a"}'
        values: 0+0x175
      - series: 'verso_newest_backup_timestamp_seconds{command="retain",target="s3://b/a",group="node1"}'
        values: 0+3600x175
      - series: 'verso_newest_backup_timestamp_seconds{command="retain",target="s3://b/a",group="node2"}'
        values: 0+0x175
    alert_rule_test:
      - eval_time: 25h
        alertname: VersoBackupTooOld
      - eval_time: 27h
        alertname: VersoBackupTooOld
        exp_alerts:
          - exp_labels: {severity: critical, command: retain, target: "s3://b/a", group: node2}
            exp_annotations: {summary: 'No backup for a day in s3://b/a, group node2'}

  # A drill finds damage, and a later one does not.
  - interval: 1h
    input_series:
      - series: 'verso_damaged_backups{command="backup verify",target="s3://b/a"}'
        values: 0 1 0
    alert_rule_test:
      - eval_time: 1h
        alertname: VersoBackupDamaged
        exp_alerts:
          - exp_labels: {severity: critical, command: backup verify, target: "s3://b/a"}
            exp_annotations: {summary: 'verso backup verify has found a damaged backup in s3://b/a'}
      - eval_time: 2h
        alertname: VersoBackupDamaged

  # An audit finds a danger, which is then mended. What it could not check raises nothing.
  - interval: 1h
    input_series:
      - series: 'verso_audit_findings{command="audit",target="s3://b/a",level="danger"}'
        values: 0 1 0
      - series: 'verso_audit_findings{command="audit",target="s3://b/a",level="unchecked"}'
        values: 1 1 1
    alert_rule_test:
      - eval_time: 1h
        alertname: VersoAuditDanger
        exp_alerts:
          - exp_labels: {severity: critical, command: audit, target: "s3://b/a", level: danger}
            exp_annotations: {summary: 'verso audit has found a danger in s3://b/a'}
      - eval_time: 2h
        alertname: VersoAuditDanger

  # One target leaves a fleet, and another only gains a label. A fleet that is silent as a whole has lost none.
  - interval: 1h
    input_series:
      - series: 'verso_last_run_timestamp_seconds{command="retain",config="fleet.yaml"}'
        values: 0+3600x100
      - series: 'verso_last_run_timestamp_seconds{command="retain",config="fleet.yaml",target="s3://b/gone"}'
        values: 0+3600x5 stale
      - series: 'verso_last_run_timestamp_seconds{command="retain",config="fleet.yaml",target="s3://b/a"}'
        values: 0+3600x5 stale
      - series: 'verso_last_run_timestamp_seconds{command="retain",config="fleet.yaml",target="s3://b/a",file="a.prom"}'
        values: _x6 21600+3600x94
      - series: 'verso_last_run_timestamp_seconds{command="retain",config="other.yaml",target="s3://c/a"}'
        values: 0+3600x5 stale
    alert_rule_test:
      - eval_time: 5h
        alertname: VersoTargetVanished
      - eval_time: 8h
        alertname: VersoTargetVanished
        exp_alerts:
          - exp_labels: {severity: critical, command: retain, config: fleet.yaml, target: "s3://b/gone"}
            exp_annotations: {summary: 's3://b/gone is no longer among the targets of fleet.yaml'}
      - eval_time: 80h
        alertname: VersoTargetVanished

  # Nothing reports.
  - interval: 1h
    input_series:
      - series: up
        values: 1+0x30
    alert_rule_test:
      - eval_time: 27h
        alertname: VersoMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 'No run of verso has reported for a day'}
