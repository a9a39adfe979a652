FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built

# Processes and `exec` steps need a shell, and TLS needs the public authorities.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /built/bin/seamtest /usr/local/bin/
RUN useradd --uid 1000 --create-home --home-dir /work seamtest
USER 1000
WORKDIR /work
ENTRYPOINT ["seamtest"]
