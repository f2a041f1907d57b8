FROM node:20-alpine AS build
WORKDIR /tideway
COPY package.json package-lock.json ./
RUN npm ci
COPY . .
RUN npm run build

FROM node:20-alpine
WORKDIR /tideway
COPY --from=build /tideway/package.json ./
COPY --from=build /tideway/dist dist
COPY --from=build /tideway/rules rules
# A number, so that the kubelet can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["node", "/tideway/dist/tideway.js"]
CMD ["controller"]
