# First: npx esbuild web.ts --bundle --platform=node --format=esm --outfile=web.mjs
FROM node:20-alpine
COPY web.mjs /web.mjs
