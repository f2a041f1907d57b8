FROM --platform=$BUILDPLATFORM node:24-alpine AS build
WORKDIR /tideway
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build

FROM node:24-alpine
# For Compositions that are read from git.
RUN apk add --no-cache git openssh-client helm kustomize
# The only folder that the Deployment lets it write to.
ENV HOME=/tmp
WORKDIR /tideway
COPY --from=build /tideway/package.json ./
COPY --from=build /tideway/dist dist
# A number, so that the kubelet can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["node", "/tideway/dist/tideway.cjs"]
CMD ["controller"]
