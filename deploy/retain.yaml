# For verso retain --config. Each key but url is a flag of verso retain.
defaults:
  grace: 7d
  max-age: 26h

targets:
  # Every cluster of a kops state store, and each of its etcd databases.
  - url: s3://my-state/*/backups/etcd/*
    preset: etcd-manager
    max-age: 2h

  - url: s3://my-backups/k3s/*
    layout: k3s
    keep-last: 10
    keep-daily: 14

  - url: s3://my-backups/shop
    pattern: 'shop-(?P<time>.+)\.sql\.gz'
    time-format: 2006-01-02
    keep-daily: 30
    keep-monthly: 12
    max-remove: 25%
