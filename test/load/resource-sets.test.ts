import { expect, test } from 'vitest';
import { checkPaths } from '../../src/app/check.ts';
import { configMap, fluxKustomization, load, object, repository } from './repository.ts';

const API = 'fluxcd.controlplane.io/v1';
const set = (name: string, spec: object) => object(API, 'ResourceSet', { name, namespace: 'flux-system' }, { spec });
const provider = (name: string, spec: object, labels = {}) =>
  object(API, 'ResourceSetInputProvider', { name, namespace: 'flux-system', labels }, { spec });
const expand = (...objects) => load(repository({ 'set.yaml': objects }), { lenient: true });
const named = configMap('<< inputs.name >>');
const secret = object('v1', 'Secret', { name: 'login', namespace: 'shop' });
const pod = object(
  'v1',
  'Pod',
  { name: 'web', namespace: 'shop' },
  {
    spec: { containers: [{ name: 'c', image: 'web' }], volumes: [{ name: 'v', secret: { secretName: 'login' } }] },
  },
);

async function verdictOf(...objects) {
  const folder = repository({ 'set.yaml': objects, 'empty/kustomization.yaml': { resources: [] } });
  const { verdict, deployers } = await checkPaths([`${folder}/set.yaml`], {
    namespace: 'default',
    wait: true,
    phase: 'install',
  });
  expect(deployers).toEqual(['flux']);
  return verdict;
}

test('each resource is rendered for each input set, and then read as YAML', async () => {
  const data = {
    count: '<< inputs.count | int >>',
    text: '<< inputs.count | quote >>',
    slug: '<< printf "%s, %s" inputs.name "Two Words" | slugify >>',
    from: '<< inputs.provider.name >> {{ kept }}',
  };
  const disabled = {
    'fluxcd.controlplane.io/reconcile': '<< if eq inputs.name "a" >>disabled<< else >>enabled<< end >>',
  };
  const { tree, find } = await expand(
    set('all', {
      inputs: [
        { name: 'a', count: 2, tags: { x: 'one' } },
        { name: 'b', count: 3, tags: {} },
      ],
      commonMetadata: { labels: { team: 'shop' } },
      resources: [
        configMap('<< inputs.name >>', data),
        configMap('shared', { first: '<< inputs.name >>' }),
        configMap({ name: 'only-<< inputs.name >>', annotations: disabled }),
      ],
      resourcesTemplate:
        '<<- range $key, $_ := inputs.tags >>\n---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: <<$key>>\ndata: << inputs.tags | toYaml | nindent 2 ->>\n<<- end >>',
    }),
  );
  expect(tree).toBe('all(a b shared only-b x)');
  expect(find('a').body.data).toEqual({ count: 2, text: '2', slug: 'a-two-words', from: 'all {{ kept }}' });
  expect([find('shared').body.data, find('x').body.data, find('x').labels]).toEqual([
    { first: 'a' },
    { x: 'one' },
    { team: 'shop' },
  ]);
});

test('static providers are found by name and by labels, and one that asks a service hides only itself', async () => {
  const { tree, unread } = await expand(
    set('all', { inputsFrom: [{ name: 'one' }, { selector: { matchLabels: { use: 'yes' } } }], resources: [named] }),
    provider('one', { type: 'Static', defaultValues: { name: 'a' } }),
    provider('two', { type: 'Static', defaultValues: { name: 'b' } }, { use: 'yes' }),
    provider('other', { type: 'Static', defaultValues: { name: 'c' } }),
    provider('pulls', { type: 'GitHubPullRequest' }, { use: 'yes' }),
  );
  expect(tree).toBe('all(a b) one two other pulls');
  expect(unread.map(({ message }) => message)).toEqual([
    expect.stringMatching(/read in part: .*pulls of type GitHubPullRequest/),
  ]);
});

test('Permute puts each input set under the name of its provider', async () => {
  const { tree, find } = await expand(
    set('my-apps', {
      inputStrategy: { name: 'Permute' },
      inputs: [{ name: 'a' }, { name: 'b' }],
      inputsFrom: [{ name: 'zone' }],
      resources: [configMap('<< inputs.my_apps.name >>-<< inputs.zone.name >>', { id: '<< inputs.id | quote >>' })],
    }),
    provider('zone', { type: 'Static', defaultValues: { name: 'east' } }),
  );
  expect(tree).toBe('my-apps(a-east b-east) zone');
  expect(find('a-east').body.data.id).toBe('875169215');
});

test.each([
  [{ inputs: [{}], resources: [named] }, 'render-failed', 'have no name'],
  [{ inputsFrom: [{ name: 'absent' }], resources: [named] }, 'unsupported-generator', 'absent is not in the input'],
  [{ resources: [configMap('<< now >>')] }, 'unsupported-template', 'the function now'],
  [{ steps: [{ resources: [secret] }, { resources: [secret] }] }, 'render-failed', 'two of its steps'],
])('%j is unread', async (spec, code, words) => {
  expect((await expand(set('all', spec))).unread).toMatchObject([{ code, message: expect.stringContaining(words) }]);
});

test('a deploy leaves ResourceSets and other generators to their operators', async () => {
  const folder = repository({
    'all.yaml': [set('all', { resources: [secret] }), object('helm.cattle.io/v1', 'HelmChart', 'chart')],
  });
  const [deployed, checked] = [await load(folder), await load(folder, { lenient: true })];
  expect([deployed.tree, deployed.unread]).toEqual(['all chart', []]);
  expect(checked.unread).toMatchObject([{ code: 'unexpanded-generator', message: expect.stringContaining('k3s') }]);
  expect(checked.releases).toEqual({ releases: 2, read: 1, partlyRead: 0 });
});

test('a cycle among generated Kustomizations is a deadlock', async () => {
  const resources = [fluxKustomization('<< inputs.name >>', 'empty', { dependsOn: [{ name: '<< inputs.after >>' }] })];
  expect(
    await verdictOf(
      set('all', {
        inputs: [
          { name: 'a', after: 'b' },
          { name: 'b', after: 'a' },
        ],
        resources,
      }),
    ),
  ).toBe('deadlock');
});

test.each([
  [true, true, 'deadlock'],
  [false, true, 'ok'],
  [true, false, 'ok'],
])(
  'dependsOn with ready: %s, on a set with wait: %s whose pod needs the dependent, is %s',
  async (ready, wait, verdict) => {
    const dependsOn = [{ apiVersion: API, kind: 'ResourceSet', name: 'web', namespace: 'flux-system', ready }];
    expect(
      await verdictOf(set('web', { wait, resources: [pod] }), set('login', { dependsOn, resources: [secret] })),
    ).toBe(verdict);
  },
);

test('a step waits until the one before is ready', async () => {
  const steps = (...objects) =>
    set('all', { steps: objects.map((one) => ({ name: one.metadata.name, resources: [one] })) });
  expect([await verdictOf(steps(pod, secret)), await verdictOf(steps(secret, pod))]).toEqual(['deadlock', 'ok']);
});
