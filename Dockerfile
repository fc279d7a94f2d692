# `docker build .` compiles the program and puts it in an empty image.
# scripts/build-image does the same with the Rust on your machine, and pulls nothing.
ARG BUILDER=rust:1.95-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY crates crates
COPY src src
COPY benches benches
COPY tests tests
COPY scripts/build-static scripts/
RUN ["scripts/build-static", "/root-files"]

FROM scratch
COPY --from=build /root-files /
USER 65534:65534
ENTRYPOINT ["/kubectl-overlay"]
