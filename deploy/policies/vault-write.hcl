# Also writes, removes, undeletes and restores. A write reads first, to see what it replaces.
path "secret/data/clusters/prod/*"     { capabilities = ["create", "read", "update", "delete"] }
path "secret/metadata/clusters/prod/*" { capabilities = ["read", "list", "patch"] }
path "secret/delete/clusters/prod/*"   { capabilities = ["update"] }
path "secret/undelete/clusters/prod/*" { capabilities = ["update"] }
path "secret/config"                   { capabilities = ["read"] }
