# Both stages use one release of Debian, since eider runs on the C and C++ libraries that it was built with.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN scripts/release /dist && mkdir /opt/eider && tar -xzf /dist/eider-*.tar.gz -C /opt/eider --strip-components=1

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libstdc++6 tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 eider \
    && install -d -o eider /data
COPY --from=build /opt/eider /opt/eider
# Any user can write to this home, so the image also works with --user.
ENV PATH=/opt/eider:$PATH HOME=/tmp
USER eider
WORKDIR /data
EXPOSE 8181 5433
ENTRYPOINT ["eider"]
