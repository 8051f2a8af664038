FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.release=${VERSION}" -o /out/countersign ./cmd/countersign \
    && .ci/notices > /out/THIRD-PARTY-NOTICES && mkdir -m 700 /out/data

FROM alpine:3
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/countersign /usr/local/bin/
COPY --from=build /src/LICENSE /out/THIRD-PARTY-NOTICES /usr/share/doc/countersign/
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV COUNTERSIGN_LISTEN=0.0.0.0:8484 COUNTERSIGN_DATA_DIR=/data
VOLUME /data
EXPOSE 8484
HEALTHCHECK CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8484/readyz"]
ENTRYPOINT ["countersign"]
CMD ["serve"]
