# Prometheus's alert rules for verso's metrics. The times suit a job that runs at
# least daily, and backups that are taken at least daily.
groups:
  - name: verso
    rules:
      # A failure ages out, because a mistyped command has labels that no later run replaces.
      - alert: VersoRunFailed
        expr: |
          (verso_last_run_exit_code == 1 or verso_last_run_exit_code == 2)
          and time() - verso_last_run_timestamp_seconds < 50 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: 'verso {{ $labels.command }} failed on {{ or $labels.target $labels.config }}'

      # A job that still runs, and meets only locks, is VersoLocked's. The commands
      # that are left out are run once, by hand.
      - alert: VersoNoRecentSuccess
        expr: |
          time() - verso_last_success_timestamp_seconds{command!~"apply|restore|undelete"} > 50 * 3600
          unless verso_last_run_exit_code == 3
        labels: {severity: critical}
        annotations:
          summary: 'verso {{ $labels.command }} has not succeeded for two days on {{ or $labels.target $labels.config }}'

      # This also catches a job that lacks --yes.
      - alert: VersoNeverSucceeded
        expr: |
          verso_last_run_exit_code{command!~"apply|restore|undelete"} != 3
          and time() - verso_last_run_timestamp_seconds < 50 * 3600
          unless verso_last_success_timestamp_seconds
        for: 26h
        labels: {severity: critical}
        annotations:
          summary: 'verso {{ $labels.command }} has never succeeded on {{ or $labels.target $labels.config }}'

      - alert: VersoStoppedWhileLocked
        expr: |
          time() - verso_last_run_timestamp_seconds{command!~"apply|restore|undelete"} > 50 * 3600
          and verso_last_run_exit_code == 3
        labels: {severity: critical}
        annotations:
          summary: 'verso {{ $labels.command }} has not run for two days on {{ or $labels.target $labels.config }}'

      # A backup that waits for its lock to end is no news: retain then exits with 0.
      - alert: VersoLocked
        expr: verso_last_run_locked_versions > 0 and verso_last_run_exit_code != 0
        for: 7d
        labels: {severity: info}
        annotations:
          summary: 'Locks have held up verso {{ $labels.command }} for a week on {{ $labels.target }}'

      # It counts to the run that looked, so it does not depend on the schedule.
      - alert: VersoBackupTooOld
        expr: |
          verso_last_run_timestamp_seconds{command="retain"}
          - ignoring (group) group_right () verso_newest_backup_timestamp_seconds > 26 * 3600
        labels: {severity: critical}
        annotations:
          summary: 'No backup for a day in {{ $labels.target }}{{ with $labels.group }}, group {{ . }}{{ end }}'

      - alert: VersoBackupDamaged
        expr: verso_damaged_backups > 0
        labels: {severity: critical}
        annotations:
          summary: 'verso {{ $labels.command }} has found a damaged backup in {{ $labels.target }}'

      - alert: VersoAuditDanger
        expr: verso_audit_findings{level="danger"} > 0
        labels: {severity: critical}
        annotations:
          summary: 'verso audit has found a danger in {{ $labels.target }}'

      # A metrics file drops a target whose folder is gone, or that has left the config. This
      # fires for three days. A Pushgateway keeps the target, so there VersoNoRecentSuccess fires.
      - alert: VersoTargetVanished
        expr: |
          max by (command, config, target) (last_over_time(verso_last_run_timestamp_seconds{config!="", target!=""}[3d]))
          unless on (command, config, target) verso_last_run_timestamp_seconds
          and on (command, config) verso_last_run_timestamp_seconds
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.target }} is no longer among the targets of {{ $labels.config }}'

      - alert: VersoMetricsMissing
        expr: absent(verso_last_run_timestamp_seconds)
        for: 26h
        labels: {severity: warning}
        annotations:
          summary: No run of verso has reported for a day
