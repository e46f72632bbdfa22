# Any image with Node 24, npm and a shell will do.
ARG BASE=docker.io/library/node:24-slim
ARG BUILD_BASE=${BASE}

# All of it is JavaScript, and the last stage runs nothing, so an image for another architecture needs no emulator.
FROM --platform=${BUILDPLATFORM} ${BUILD_BASE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
# Readable by all whatever the builder's umask, since OpenShift runs the image under a UID of its own choice.
RUN npm run build && chmod -R a+rX dist package.json LICENSE \
  && mkdir /links && ln -s /app/dist/webhook/cli/main.js /links/stowage

FROM ${BASE}
LABEL org.opencontainers.image.title="Stowage" org.opencontainers.image.licenses="Apache-2.0"
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/dist dist
COPY --from=build /links/ /usr/local/bin/
ENV NODE_ENV=production
# Numeric, so that the kubelet can check runAsNonRoot without a UID in the pod spec.
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["stowage"]
CMD ["serve"]
