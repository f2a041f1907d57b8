import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { ApiError } from '../../src/cluster/port.ts';
import { MOST_READS } from '../../src/diagnose/live/cached-reader.ts';
import { quoted } from '../../src/diagnose/live/masking.ts';
import { diagnosisJson } from '../../src/report/diagnosis.ts';
import { conditions, held, podIn, Scene, widget } from './setup.ts';
import { definition, deployment, object, podSpec } from './stuck-states.ts';

const needing = (names: string[]) => podSpec({}, { envFrom: names.map((name) => ({ configMapRef: { name } })) });
const unready = (name, annotations = {}) => widget(name, { annotations }, { status: conditions('Ready', 'False') });

test.each([
  [new ApiError(403, 'Forbidden', 'no'), 'forbidden'],
  [new ApiError(503, 'ServiceUnavailable', 'down'), 'unavailable'],
  [new ApiError(429, 'TooManyRequests', 'later'), 'unavailable'],
  [undefined, 'unavailable'],
])('whichever read fails with %s, it is listed and nothing false is said', async (error, code) => {
  const scene = await Scene.of(deployment('web', needing(['there', 'lost'])), object('v1', 'ConfigMap', 'there'));
  const requests = new Set<string>();
  const failing = (which?: string) =>
    Object.fromEntries(
      ['resolve', 'discover', 'get', 'list'].map((method) => [
        method,
        (...args) => {
          const request = JSON.stringify([method, args]);
          requests.add(request);
          if (request !== which) return scene.cluster[method](...args);
          return error ? Promise.reject(error) : new Promise(() => {});
        },
      ]),
    );
  await scene.why('deploy/web', failing());
  expect(requests.size).toBeGreaterThan(8);
  for (const request of [...requests]) {
    const { unseen, text } = await scene.why('deploy/web', failing(request));
    expect(unseen, request).toMatchObject([{ code }]);
    expect(text).not.toContain('ConfigMap there does not exist');
  }
});

test('it stops at its limit of reads, and says so', async () => {
  const scene = await Scene.of(deployment('web', needing(Array.from({ length: 1000 }, (_, i) => `c${i}`))));
  let reads = 0;
  const { unseen, others } = await scene.why('deploy/web', { get: (address) => (reads++, scene.cluster.get(address)) });
  expect(reads).toBeLessThanOrEqual(MOST_READS);
  expect(others).toHaveLength(4);
  expect(unseen.map(({ message }) => message)).toEqual([
    expect.stringContaining('stops after 400 reads'),
    expect.stringContaining('what else holds Deployment web'),
  ]);
});

test('a quorum counts, and a long chain is cut', async () => {
  const chain = Array.from({ length: 60 }, (_, i) =>
    unready(`w${i}`, { 'tideway.dev/ready-needs': `Widget/w${i + 1}` }),
  );
  const quorum = (count) => unready(`needs-${count}`, { 'tideway.dev/ready-needs': `${count} of Widget/member-*` });
  const scene = await Scene.of(
    ...chain,
    quorum(1),
    quorum(2),
    widget('member-a'),
    unready('member-b'),
    widget('member-c', {}, { status: conditions('Ready', 'False') }),
  );
  expect((await scene.why('widget/needs-1')).texts).toEqual(['Widget needs-1 is not ready: Ready=False']);
  expect((await scene.why('widget/needs-2')).texts[0]).toBe(
    'Widget needs-2 is not ready until Widget member-b is ready (2 of 3)',
  );
  expect(await scene.why('widget/w0')).toMatchObject({ chain: { length: 40 }, unseen: [{ code: 'limit' }] });
});

test('a Secret is only ever asked for as metadata, and its copy in an annotation is dropped', async () => {
  const metadata = { finalizers: ['example.com/keep'], annotations: { 'kapp.k14s.io/original': 'hunter2' } };
  const secret = object('v1', 'Secret', 's', { stringData: { password: 'hunter2' } }, metadata);
  const scene = await Scene.of(secret);
  await scene.delete(secret);
  const whole: string[] = [];
  const diagnosis = await scene.why('secret/s', {
    get: (address) => (whole.push(address.type.kind), scene.cluster.get(address)),
    list: (collection) => (collection.metadataOnly || whole.push(collection.type.kind), scene.cluster.list(collection)),
  });
  expect(diagnosis.state).toBe('terminating');
  expect(whole).not.toContain('Secret');
  expect(JSON.stringify(diagnosis)).not.toMatch(/hunter2|aHVudGVyMg/);
});

test.each([
  'error when applying patch: {"data":{"password":"hunter2"}}',
  String.raw`{"annotations":{"last":"{\"stringData\":{\"password\":\"hunter2\"}}"}}`,
  'patch: Invalid value: "map[data:map[password:hunter2]]"',
  'failed to create typed patch object: .data.password: expected string, got &{hunter2}',
  'Secret is invalid: data[password]: Invalid value: "hunter2"',
  'decode base64: illegal data, error found in #10 byte of ...|hunter2"}|...',
])('a message is cut before the body of a Secret: %s', (message) => {
  expect(quoted(message)).not.toContain('hunter2');
});

test('a message that only resembles the body of a Secret is not cut', () => {
  for (const message of ['lookup data.example.com: no such host', 'metadata: {} is invalid'])
    expect(quoted(message)).toBe(message);
});

test('names and messages stay text, in a terminal and in a shell', async () => {
  const name = `-x'; echo $(echo oops) "*`;
  const role = object('rbac.authorization.k8s.io/v1', 'ClusterRole', name, {}, { finalizers: ['example.com/keep'] });
  const scene = await Scene.of(role, podIn('p', held('RunContainerError', 'one\n::error::two\u001b[2J')));
  await scene.delete(role);
  const diagnosis = await scene.why(`clusterrole/${name}`);
  const { command } = (diagnosisJson(diagnosis, ['--context=my cluster']).repairs as { command: string }[]).at(-1)!;
  const words = execFileSync('sh', ['-c', `kubectl() { printf '%s\\n' "$@"; }; ${command}`], { encoding: 'utf8' });
  expect(words.trimEnd().split('\n')).toEqual(['--context=my cluster', ...diagnosis.repairs.at(-1)!.kubectl!]);
  const { text } = await scene.why('pod/p');
  expect(text).not.toContain('\u001b');
  expect(text).not.toMatch(/^\s*::/m);
});

test('a kind of two groups is settled by where the object is, or else refused', async () => {
  const twin = (name) => object('other.example.com/v1', 'Widget', name);
  const scene = await Scene.of(definition('other.example.com', 'Widget'), widget('one'), widget('both'), twin('both'));
  expect((await scene.why('WIDGETS/one')).target.group).toBe('example.com');
  expect((await scene.why('widgets.v1.other.example.com/both')).target.group).toBe('other.example.com');
  await expect(scene.why('widget/both')).rejects.toThrow('write the kind with its group');
});
