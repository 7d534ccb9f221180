# Reads, lists, and views the past, in the tree secret/clusters/prod.
path "secret/data/clusters/prod/*"     { capabilities = ["read"] }
path "secret/metadata/clusters/prod/*" { capabilities = ["read", "list"] }
