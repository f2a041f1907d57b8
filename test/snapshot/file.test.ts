import { describe, expect, it } from 'vitest';
import { parseSnapshot } from '../../src/load/config/snapshot-file.ts';
import type { InputError } from '../../src/model/problem.ts';
import { statefulSet } from '../check/sketches.ts';
import { clusterWith, failing, snapshotOf, textOf } from './clusters.ts';

const secret = (name: string, home = 'app') => ({ type: 'Secret', name, home });

describe('what is taken', () => {
  it('holds no credential, wherever the cluster has it', async () => {
    const applied = `metadata: {labels: {a: hunter2}, annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2, nginx.ingress.kubernetes.io/server-snippet: hunter2}};`;
    const text = await textOf(
      await clusterWith([
        `Secret login ${applied} stringData: {password: hunter2}`,
        `ConfigMap argocd-cm ${applied} data: {oidc.config: "clientSecret: hunter2", resource.customizations.health.a.io_B: "-- hunter2"}`,
        `Ingress.networking.k8s.io web ${applied} spec: {rules: [{host: shop.test}]}`,
        statefulSet('db', applied, 'containers: [{name: c, env: [{name: P, value: hunter2}]}]'),
        `ValidatingWebhookConfiguration.admissionregistration.k8s.io /hook ${applied} webhooks: [
          {name: a.test, clientConfig: {url: "https://me:hunter2@hook.test/hunter2"}, matchConditions: [{name: c, expression: hunter2}]},
          {name: b.test, clientConfig: {service: {name: hook, namespace: app, path: /hunter2}}}]`,
      ]),
    );
    expect(text).not.toMatch(/hunter2|aHVudGVyM/);
    for (const kept of ['password', 'shop.test', 'a.io/B', 'b.test']) expect(text).toContain(kept);
  });

  it('is the same whatever the order of creation, and whatever comes and goes', async () => {
    const lasting = ['Secret a stringData: {x: "1", z: "2"}', 'Secret other/a', 'ConfigMap b'];
    const passing = ['Pod p', 'Lease.coordination.k8s.io l', 'Secret sh.helm.release.v1.a.v7 type: helm.sh/release.v1'];
    const reordered = [lasting[2]!, lasting[1]!, 'Secret a stringData: {z: "3", x: "4"}', ...passing];
    expect(await textOf(await clusterWith(reordered))).toBe(await textOf(await clusterWith(lasting)));
  });

  it('keeps names and keys that YAML or JavaScript would take for something else', async () => {
    const odd = ['on', 'y', 'N', 'null', '1e3', '0o17', '017', '1_000', '0x1f', '.5', '2026-01-01', '-'];
    const snapshot = await snapshotOf([
      'Namespace /constructor',
      `ConfigMap "123" data: {${odd.map((key) => `"${key}": v`).join(', ')}}`,
    ]);
    const found = snapshot.find({ type: 'ConfigMap', name: '123', home: 'app' })!;
    expect(snapshot.recordOf(found)!.keys).toEqual(odd.toSorted());
    expect(snapshot.has({ type: 'Namespace', name: 'constructor', home: '' })).toBe(true);
  });

  it("counts nodes, and reads Argo CD's version and health checks", async () => {
    const { data } = await snapshotOf([
      ...['Node /a', 'Node /b'],
      statefulSet(
        'argocd-application-controller',
        '',
        'containers: [{name: c, image: "quay.io/argoproj/argocd:v2.14.3"}]',
      ),
      'ConfigMap argocd-cm data: {resource.customizations.health.argoproj.io_Application: "obj.status.sync"}',
    ]);
    expect(data.nodes).toBe(2);
    expect(data.argocd).toEqual({ version: '2.14', healthChecks: ['argoproj.io/Application'], awaitsSync: true });
  });

  it('knows of a forbidden kind only in the namespaces that it may list', async () => {
    const cluster = failing(
      await clusterWith(['Secret a', 'Secret other/b']),
      ({ type, namespace }) => ['Secret', 'Node'].includes(type.kind) && namespace !== 'app' && 403,
    );
    const snapshot = parseSnapshot(await textOf(cluster, { fallbackNamespaces: ['app'] }), 'file');
    expect(snapshot.data.nodes).toBeUndefined();
    expect(snapshot.data.unseen).toEqual([
      { kind: 'Node', why: 'forbidden' },
      { kind: 'Secret', why: 'forbidden', except: ['app'] },
    ]);
    const asked = [secret('a'), secret('b'), secret('b', 'other'), { ...secret('b'), cluster: 'far' }];
    expect(asked.map((one) => snapshot.has(one))).toEqual([true, false, undefined, undefined]);
  });

  it('starts an expired listing again, records one that keeps failing, and stops when its credentials do', async () => {
    const real = await clusterWith(['Secret a']);
    const statuses = [410];
    const flaky = failing(real, ({ type: { kind } }) =>
      kind === 'Secret' ? (statuses.pop() ?? false) : kind === 'Service' && 503,
    );
    const snapshot = parseSnapshot(await textOf(flaky), 'file');
    expect(snapshot.has(secret('a'))).toBe(true);
    expect(snapshot.data.unseen).toEqual([{ kind: 'Service', why: 'unavailable' }]);
    await expect(textOf(failing(real, () => 401))).rejects.toMatchObject({ status: 401 });
  });
});

describe('a file', () => {
  const GOOD = `snapshot: 1
takenAt: 2026-01-01T00:00:00Z
unseen: []
kinds: {v1: [Secret]}
objects:
  Secret:
    - {namespace: app, name: a, keys: [b]}
end: true
`;

  it('opens in format 1, also with CRLF, a byte-order mark and fields of a later release', () => {
    const saved = `\uFEFF---\n${GOOD}later: 1\n`.replaceAll('\n', '\r\n');
    expect(parseSnapshot(saved, 'file').find(secret('a'))!.origin.line).toBe(8);
  });

  it.each([
    ['', '1: this is not a snapshot'],
    ['apiVersion: v1\nkind: Secret', '1: this is not a snapshot'],
    [GOOD.replace('snapshot: 1', 'snapshot: 2'), '1: this snapshot has format 2'],
    [GOOD.replace('end: true\n', ''), '7: the snapshot is cut short'],
    [GOOD.replace('2026-01-01T00:00:00Z', 'today'), '2: takenAt: expected a time'],
    [GOOD.replace('unseen: []\n', ''), '1: unseen is missing'],
    [GOOD.replace('unseen: []', 'unseen: [{why: forbidden}]'), '3: unseen[0]: expected either kind or apiVersion'],
    [GOOD.replace('{v1: [Secret]}', '[]'), '4: kinds: expected a map'],
    [GOOD.replace('[b]', 'b'), '7: objects.Secret[0].keys: expected a list'],
    [GOOD.replace('name: a, ', ''), '7: objects.Secret[0].name is missing'],
    [GOOD.replace('end:', '  Secret: []\nend:'), '8: a key is given twice'],
    [GOOD.replace('[b]}', '[b}'), '7: bad YAML'],
    [`${GOOD}---\n${GOOD}`, '10: a snapshot is one document'],
  ])('is refused with its line: %#', (text, expected) => {
    const refusal = (): string | undefined => {
      try {
        return void parseSnapshot(text, 'file');
      } catch (error) {
        return (error as InputError).problems.map(({ file, line, message }) => `${file}:${line}: ${message}`)[0];
      }
    };
    expect(refusal()).toContain(`file:${expected}`);
  });
});
