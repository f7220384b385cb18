# From the repository's root: docker build -f infra/Dockerfile -t panqian .
FROM rust:1-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --package panqian

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --system --uid 10001 panqian \
    && install -d -o panqian -m 700 /data
COPY --from=build /src/target/release/panqian /usr/local/bin/
USER panqian
ENV PANQIAN_HOME=/data PANQIAN_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["panqian"]
CMD ["serve"]
