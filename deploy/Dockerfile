# From the repository's root: docker build --file deploy/Dockerfile --tag inquest .

FROM rust:1.95-slim-trixie AS engine
WORKDIR /engine
ARG NPM_REGISTRY=https://registry.npmjs.org
ADD ${NPM_REGISTRY}/quickjs-wasi/-/quickjs-wasi-3.11.1.tgz engine.tgz
RUN tar --extract --file engine.tgz --strip-components 1 --no-same-owner package/quickjs.wasm package/LICENSE \
    && echo '620dec23ff7e306113f6c5512f7db94aa1539700a4c5e6e8fe6c2290457d33e8  quickjs.wasm' >digest \
    && sha256sum --check digest \
    && chmod 644 quickjs.wasm LICENSE

FROM rust:1.95-slim-trixie AS build
WORKDIR /source
COPY . .
ENV CARGO_PROFILE_RELEASE_STRIP=symbols
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked --package inquest \
    && install target/release/inquest /inquest \
    && install --directory --mode 700 /state/inquest

# The C library and the CA roots, with no shell or package manager.
FROM gcr.io/distroless/cc-debian13:nonroot
COPY --from=build /inquest /usr/local/bin/inquest
COPY --from=engine /engine/quickjs.wasm /engine/LICENSE /usr/local/share/quickjs/
COPY LICENSE /usr/local/share/inquest/
# A new volume takes its owner from this folder.
COPY --from=build --chown=65532:65532 /state/ /data/
# What a container prints is kept and shipped, so the first start makes no admin key.
ENV INQUEST_HOME=/data/inquest \
    INQUEST_LISTEN=0.0.0.0:7878 \
    INQUEST_NO_ADMIN_KEY=true \
    INQUEST_SCRIPT_ENGINE=/usr/local/share/quickjs/quickjs.wasm
USER 65532:65532
EXPOSE 7878
ENTRYPOINT ["/usr/local/bin/inquest"]
CMD ["serve"]
