# docker build --build-arg VERSION="$(git describe --tags --always)" -t verso .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN mkdir -p /image/tmp && chmod 1777 /image/tmp
RUN sh .ci/licenses > /image/THIRD_PARTY_LICENSES && cp /usr/share/doc/ca-certificates/copyright /image/CA_CERTIFICATES_LICENSE
ARG TARGETOS TARGETARCH VERSION
# verso speaks HTTP to GCS. The tag leaves out what that SDK needs only for gRPC.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -tags disable_grpc_modules -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /verso ./cmd/verso

# verso has the time zones built in, so it needs only the certificates and /tmp.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /image/ /
COPY --from=build /src/LICENSE /
COPY --from=build /verso /usr/local/bin/
ENV PATH=/usr/local/bin
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
ENTRYPOINT ["verso"]
