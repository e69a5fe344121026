FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath \
    -ldflags "-s -w -X github.com/fleetward/fleetward/internal/version.stamped=$VERSION" \
    -o /out/ ./cmd/hub ./cmd/agent

FROM scratch
ARG VERSION
LABEL org.opencontainers.image.title=fleetward \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.source=https://github.com/fleetward/fleetward \
      org.opencontainers.image.licenses=Apache-2.0
# For hubs whose API server has a publicly signed certificate.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/hub /out/agent /src/LICENSE /
# Numeric, so that the kubelet can verify runAsNonRoot for pods that name no user.
USER 65532:65532
CMD ["/hub"]
