# Receives a history copy. With "update" on secret/delete/ too, a replayed delete names its
# version. Without that, a run that was frozen can delete a newer one.
path "secret/data/clusters/prod/*"     { capabilities = ["create", "read", "update", "delete"] }
path "secret/metadata/clusters/prod/*" { capabilities = ["create", "read", "list", "patch"] }
path "secret/undelete/clusters/prod/*" { capabilities = ["update"] }
path "secret/config"                   { capabilities = ["read"] }
