version: 2
project_name: verso

before:
  hooks:
    - sh -c "sh .ci/licenses > THIRD_PARTY_LICENSES"

builds:
  - main: ./cmd/verso
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [disable_grpc_modules] # as in the Dockerfile
    ldflags: ["-s -w -X main.release=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, THIRD_PARTY_LICENSES, README.md, docs/*.md, docs/reference/*.md, deploy/*.yaml, deploy/policies/*]

checksum:
  name_template: checksums.txt

release:
  github: {owner: versofs, name: versofs}
  draft: true
