// Charts from an HTTP repository and an OCI registry on loopback, both behind TLS and a login.
import { createServer } from 'node:https';
import { afterAll, it } from 'vitest';
import { servingCertificate } from '../../control-plane/certificates.ts';
import { object, valuesIn } from '../../load/repository.ts';
import { digestOf, startServer } from '../../load/servers.ts';
import { listenOnLoopback } from '../../loopback.ts';
import { repository } from './sources.ts';
import { configMap, stays, type Shard } from './test-namespace.ts';

const [PASSWORD, HIDDEN] = ['open-sesame-4711', 'not for the status'];
const { files } = await startServer(['1.0.0', '1.1.0']);
const certificate = await servingCertificate('127.0.0.1');
const server = createServer(certificate, ({ url, headers }, response) => {
  if (headers.authorization !== `Basic ${btoa(`me:${PASSWORD}`)}`) {
    return void response.writeHead(401, { 'www-authenticate': 'Basic realm="charts"' }).end();
  }
  const content = files.get(url!.split('?')[0]);
  if (content === undefined) return void response.writeHead(404).end();
  const type = url!.includes('/manifests/') ? 'application/vnd.oci.image.manifest.v1+json' : 'text/plain';
  const length = Buffer.byteLength(content);
  response.writeHead(200, {
    'content-type': type,
    'content-length': length,
    'docker-content-digest': digestOf(content),
  });
  response.end(content);
});
const port = await listenOnLoopback(server);
const host = `127.0.0.1:${port}`;

const secret = (name: string, stringData: object) => object('v1', 'Secret', name, { stringData });
const valuesOf = async (s, name: string) => valuesIn({ body: await s.get('ConfigMap', name) });

export function charts({ stage }: Shard, logs: () => unknown[]): void {
  afterAll(() => void server.close().closeAllConnections());

  it('keeps a chart at its newest version, with values from git, a Secret and the spec', async ({ expect }) => {
    const s = await stage();
    const index = JSON.parse(files.get('/charts/index.yaml') as string);
    files.set('/charts/index.yaml', JSON.stringify({ ...index, entries: { echo: index.entries.echo.slice(0, 1) } }));
    const git = repository();
    const commit = git.commit({ 'prod.yaml': { a: 'git', b: 'git', c: 'git' } });
    await s.put(secret('login', { username: 'me', password: PASSWORD, 'ca.crt': certificate.cert }));
    await s.compose('web', {
      chart: {
        ...{ repository: `https://${host}/charts`, name: 'echo', version: '^1', interval: '1s' },
        ...{ secretRef: { name: 'login' }, git: { url: git.source().url }, valueFiles: ['$git/prod.yaml'] },
        valuesFrom: [
          { kind: 'Secret', name: 'values' },
          { kind: 'ConfigMap', name: 'absent', optional: true },
        ],
        values: { c: 'spec' },
      },
    });
    await s.reaches('web', 'MissingInputs', /Secret \S+values was not found/);
    await s.put(secret('values', { 'values.yaml': 'b: one\nc: one' }));
    expect((await s.reaches('web', 'Ready')).currentSynthesis).toMatchObject({ chartVersion: '1.0.0', commit });
    expect(await valuesOf(s, 'web')).toEqual({ version: '1.0.0', a: 'git', b: 'one', c: 'spec' });

    const synthesized = (trigger: string) =>
      s.until(trigger, async () => {
        const { currentSynthesis } = await s.status('web');
        return currentSynthesis.trigger === trigger && currentSynthesis.ready;
      });
    await s.put(secret('values', { 'values.yaml': 'b: two' }));
    await synthesized('InputChanged');
    files.set('/charts/index.yaml', JSON.stringify(index));
    await synthesized('NewChartVersion');
    expect(await valuesOf(s, 'web')).toEqual({ version: '1.1.0', a: 'git', b: 'two', c: 'spec' });
    await s.remove('Composition', 'web');
    await s.gone('ConfigMap', 'web');
  });

  it("pulls from a registry, and reads Secrets only with the tenant's rights", async ({ expect }) => {
    const rule = (resource: string) => ({ apiGroups: [''], resources: [resource], verbs: ['*'] });
    const s = await stage({ rules: [rule('configmaps')] });
    const docker = { credsStore: 'never-run', auths: { [`https://${host}`]: { auth: btoa(`me:${PASSWORD}`) } } };
    await s.put(secret('login', { '.dockerconfigjson': JSON.stringify(docker), 'ca.crt': certificate.cert }));
    await s.put(configMap('sizes', { replicas: '3' }));
    const chart = {
      ...{ repository: `oci://${host}/oci`, name: 'echo', version: '1.0.0', secretRef: { name: 'login' } },
      valuesFrom: [{ kind: 'ConfigMap', name: 'sizes', valuesKey: 'replicas', targetPath: 'web.replicas' }],
    };
    await s.compose('web', { chart });
    await s.compose('nosy', { chart: { ...chart, valuesFrom: [{ kind: 'Secret', name: 'login' }] } });
    await s.reaches('web', 'SynthesisBackoff', /secrets "login" is forbidden/);
    await s.reaches('nosy', 'MissingInputs', /forbidden/);
    await s.remove('Composition', 'nosy');
    await s.grant([rule('configmaps'), rule('secrets')]);
    await s.compose('web', { chart: { ...chart, releaseName: 'site' } });
    await s.reaches('web', 'Ready');
    expect(await valuesOf(s, 'site')).toEqual({ version: '1.0.0', web: { replicas: 3 } });
    const local = s.compose('local', { chart: { repository: 'file:///charts', name: 'echo' } });
    await expect(local).rejects.toThrow('spec.chart.repository');
  });

  it("shows no value of a Secret, in a template's error or in the server's", async ({ expect }) => {
    const s = await stage();
    const git = repository();
    git.commit({
      'Chart.yaml': { apiVersion: 'v2', name: 'leaky', version: '1.0.0' },
      'templates/all.yaml': `{{ if .Values.fails }}{{ fail .Values.motto }}{{ end }}
{apiVersion: v1, kind: ConfigMap, metadata: {name: leaky, labels: {motto: {{ quote .Values.motto }} }}}`,
    });
    await s.put(secret('values', { 'values.yaml': `motto: ${HIDDEN}` }));
    const valuesFrom = [{ kind: 'Secret', name: 'values' }];
    await s.compose('fails', { git: git.source({ interval: '1h', helm: { valuesFrom, values: { fails: true } } }) });
    await s.compose('refused', { git: git.source({ interval: '1h', helm: { valuesFrom } }) });
    await s.reaches('fails', 'SynthesisBackoff', /\*\*\*/);
    await s.reaches('refused', 'Reconciling', /Invalid value: "\*\*\*"/);
    // A retry works from the ledger, and renders nothing.
    await stays(async () => {
      const shown = JSON.stringify([await s.list('Composition'), await s.list('Event'), logs()]);
      expect([shown.includes(HIDDEN), shown.includes(PASSWORD)]).toEqual([false, false]);
    }, 2000);
    await Promise.all(['fails', 'refused'].map((name) => s.remove('Composition', name)));
  });
}
