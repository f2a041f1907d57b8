// One loopback server that is a chart repository, an OCI registry, a git host and a file host.
import { execFile, execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { listenOnLoopback } from '../loopback.ts';
import { echoChart, repository } from './repository.ts';

const OCI_MANIFEST = 'application/vnd.oci.image.manifest.v1+json';
export const digestOf = (content: Buffer | string): string =>
  `sha256:${createHash('sha256').update(content).digest('hex')}`;

/** Serves chart `echo` in these versions, and the repositories under `gitRoot` at /git/. `login` is `USER:PASSWORD`. */
export async function startServer(versions: string[], gitRoot = '', login = '') {
  const files = new Map<string, Buffer | string>([['/token', '{"token":"anonymous"}']]);
  const requests: string[] = [];
  const server = createServer((request, response) => {
    const [path, query = ''] = request.url!.split('?');
    requests.push(path);
    if (login && request.headers.authorization !== `Basic ${btoa(login)}`)
      return response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
    if (path === '/v2/') return response.end();
    if (path.startsWith('/git/'))
      return serveGit(request, response, { GIT_PROJECT_ROOT: gitRoot, PATH_INFO: path.slice(4), QUERY_STRING: query });
    // As public registries do, it wants a token even from an anonymous reader.
    if (path.startsWith('/v2/artifacts/') && request.headers.authorization !== 'Bearer anonymous') {
      const challenge = `Bearer realm="http://${request.headers.host}/token",service="test",scope="repository:artifacts:pull"`;
      return response.writeHead(401, { 'www-authenticate': challenge }).end();
    }
    const content = files.get(path);
    if (content === undefined) return response.writeHead(404).end();
    const type = path.includes('/manifests/') ? OCI_MANIFEST : 'application/octet-stream';
    response
      .writeHead(200, {
        'content-type': type,
        'content-length': Buffer.byteLength(content),
        'docker-content-digest': digestOf(content),
      })
      .end(content);
  });
  const port = await listenOnLoopback(server);
  afterAll(() => void server.close().closeAllConnections());

  const blob = (mediaType: string, content: Buffer | string) => {
    files.set(`/v2/oci/echo/blobs/${digestOf(content)}`, content);
    return { mediaType, digest: digestOf(content), size: Buffer.byteLength(content) };
  };
  const entries = versions.map((version) => {
    const folder = repository({
      ...echoChart('echo', { version }, { version }),
      'echo/templates/NOTES.txt': `Echo ${version}`,
    });
    execFileSync('helm', ['package', 'echo'], { cwd: folder });
    const [name, chart] = [`echo-${version}.tgz`, { apiVersion: 'v2', name: 'echo', version }];
    const archive = readFileSync(join(folder, name));
    const config = blob('application/vnd.cncf.helm.config.v1+json', JSON.stringify(chart));
    const layers = [blob('application/vnd.cncf.helm.chart.content.v1.tar+gzip', archive)];
    const manifest = JSON.stringify({ schemaVersion: 2, mediaType: OCI_MANIFEST, config, layers });
    for (const reference of [version, digestOf(manifest)]) files.set(`/v2/oci/echo/manifests/${reference}`, manifest);
    files.set(`/charts/${name}`, archive);
    return { ...chart, urls: [name] };
  });
  files.set('/charts/index.yaml', JSON.stringify({ apiVersion: 'v1', entries: { echo: entries } }));
  files.set('/v2/oci/echo/tags/list', JSON.stringify({ name: 'oci/echo', tags: versions }));
  return { host: `127.0.0.1:${port}`, files, requests };
}

function serveGit(request, response, variables: Record<string, string>): void {
  const env = {
    ...process.env,
    ...variables,
    GIT_HTTP_EXPORT_ALL: '1',
    REQUEST_METHOD: request.method,
    CONTENT_TYPE: request.headers['content-type'],
  };
  const backend = execFile('git', ['http-backend'], { env, encoding: 'buffer' }, (_, output) => {
    const cut = output.indexOf('\r\n\r\n');
    const headers = Object.fromEntries(
      output
        .toString('latin1', 0, cut)
        .split('\r\n')
        .map((line) => line.split(': ')),
    );
    response.writeHead(parseInt(headers.Status ?? '200'), headers).end(output.subarray(cut + 4));
  });
  request.pipe(backend.stdin!.on('error', () => {}));
}
