# From the repository's root: docker build -f deploy/Dockerfile -t cyclesd .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --locked --release --bin cyclesd

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin cyclesd \
    && install -d -o cyclesd -g cyclesd -m 0700 /data
COPY --from=build /src/target/release/cyclesd /usr/local/bin/cyclesd

# The store is the default folder, /data/cyclesd-data. Naming it in CYCLES_DATA_DIR would turn off
# the refusal to start on an empty ledger when this image replaces the Java one.
USER 10001:10001
WORKDIR /data
VOLUME /data
ENV CYCLES_RUNTIME_ADDR=0.0.0.0:7878 CYCLES_ADMIN_ADDR=0.0.0.0:7979
EXPOSE 7878 7979
HEALTHCHECK --interval=10s --timeout=6s --start-period=30s \
    CMD curl --fail --silent --noproxy '*' "http://127.0.0.1:${CYCLES_RUNTIME_ADDR##*:}/actuator/health/readiness" || exit 1
ENTRYPOINT ["cyclesd"]
CMD ["serve"]
