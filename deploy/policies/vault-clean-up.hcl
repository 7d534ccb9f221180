# Purges and prunes, without seeing a secret. Only a read tells a size, so retain and
# prune's rules for backups also need "read" on the data. So does whatever goes by times
# in a history copy.
path "secret/metadata/clusters/prod/*" { capabilities = ["read", "list", "delete"] }
path "secret/destroy/clusters/prod/*"  { capabilities = ["update"] }
