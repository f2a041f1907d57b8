import { describe, expect, test } from 'vitest';
import { application, configMap, load, loadWhole, object, repository, URL } from './repository.ts';

const CLUSTERS = [
  { name: 'East_1', server: 'https://east.example.com', labels: { env: 'prod' } },
  { name: 'west', server: 'https://west.example.com', labels: { env: 'test' } },
];
const FILES = {
  'apps/one/x.yaml': configMap('x'),
  'apps/two/x.yaml': configMap('y1'),
  'apps/.hidden/x.yaml': '',
  'teams/red/config.json': { team: { name: 'red', size: 3 }, key: 'r' },
  'teams/blue/deep/config.json': '[{"team": {"name": "blue"}, "key": "b"}]',
  'tideway.yaml': { clusters: CLUSTERS },
};
const list = (...elements: object[]) => ({ list: { elements } });
const folders = (...directories: object[]) => ({ git: { repoURL: URL, revision: 'HEAD', directories } });
const files = (path: string, more = {}) => ({ git: { repoURL: URL, revision: 'HEAD', files: [{ path }], ...more } });

function withSet(generators: object[], name: string, spec: object = {}, path = 'apps/one', others: object = FILES) {
  const template = { metadata: { name }, spec: application('', { path }).spec };
  const set = object(
    'argoproj.io/v1alpha1',
    'ApplicationSet',
    { name: 'set', namespace: 'argocd' },
    { spec: { generators, template, ...spec } },
  );
  return repository({ ...others, 'set.yaml': set });
}

async function generated(...args: Parameters<typeof withSet>) {
  return (await loadWhole(withSet(...args), { paths: ['set.yaml'] })).root.children[0].objects;
}

describe.each([false, true])('with goTemplate %s', (goTemplate) => {
  test.each([
    ['a list', [list({ a: 'x' }), { list: { elementsYaml: '- a: z' } }], '{{ a }}', '{{ .a }}', 'x z'],
    [
      'folders',
      [folders({ path: 'apps/*' }, { path: 'apps/tw?', exclude: true })],
      '{{path[0]}}-{{path.basename}}',
      '{{index .path.segments 0}}-{{.path.basename}}',
      'apps-one',
    ],
    ['folders, where ** is *', [folders({ path: 'teams/**' })], '{{path.basename}}', '{{.path.basename}}', 'blue red'],
    [
      'files',
      [files('teams/*/config.json', { pathParamPrefix: 'p' })],
      '{{team.name}}-{{p.path.basename}}',
      '{{.team.name}}-{{.p.path.basename}}',
      'blue-deep red-red',
    ],
    ['all clusters', [{ clusters: {} }], '{{nameNormalized}}', '{{.nameNormalized}}', 'east-1 west in-cluster'],
    [
      'some clusters',
      [
        {
          clusters: {
            selector: { matchLabels: { env: 'test' } },
            values: { v: goTemplate ? '{{.metadata.labels.env}}' : '{{metadata.labels.env}}' },
          },
        },
      ],
      '{{name}}-{{values.v}}',
      '{{.name}}-{{.values.v}}',
      'west-test',
    ],
    [
      'a selector',
      [
        {
          ...list({ a: 'x' }, { a: 'z' }),
          selector: { matchExpressions: [{ key: 'a', operator: 'NotIn', values: ['x'] }] },
        },
      ],
      '{{a}}',
      '{{.a}}',
      'z',
    ],
    [
      'a matrix',
      [{ matrix: { generators: [list({ a: 'p' }, { a: 'q' }), folders({ path: 'apps/*' })] } }],
      '{{a}}-{{path.basename}}',
      '{{.a}}-{{.path.basename}}',
      'p-one p-two q-one q-two',
    ],
    [
      'a matrix whose second takes from its first',
      [{ matrix: { generators: [list({ t: 'red' }), files(`teams/{{${goTemplate ? '.' : ''}t}}/config.json`)] } }],
      '{{t}}{{team.size}}',
      '{{.t}}{{.team.size}}',
      'red3',
    ],
    [
      'a merge',
      [
        {
          merge: {
            mergeKeys: ['key'],
            generators: [files('teams/**/config.json'), list({ key: 'r', team: { name: 'pink' } }, { key: 'extra' })],
          },
        },
      ],
      '{{team.name}}',
      '{{.team.name}}',
      'blue pink',
    ],
  ])('%s', async (_, generators, plain, go, names) => {
    const applications = await generated(generators, goTemplate ? go : plain, { goTemplate });
    expect(applications.map(({ name }) => name).join(' ')).toBe(names);
  });
});

test('what is generated is followed, and its files are not loose', async () => {
  const { tree, find } = await loadWhole(withSet([folders({ path: 'apps/*' })], '{{path.basename}}', {}, '{{path}}'));
  expect(tree).toBe('set(one(x) two(y1))');
  expect(find('one').body.metadata).toEqual({
    name: 'one',
    namespace: 'argocd',
    finalizers: ['resources-finalizer.argocd.argoproj.io'],
  });
});

test("a generator's template, the templatePatch and preserveResourcesOnDeletion are applied", async () => {
  const generator = {
    list: { elements: [{ auto: true }], template: { metadata: {}, spec: { project: 'own', source: { path: '' } } } },
  };
  const templatePatch = '{{- if .auto }}\nspec:\n  syncPolicy:\n    automated: {prune: {{ .auto }}}\n{{- end }}';
  const [{ body }] = await generated([generator], 'a', {
    goTemplate: true,
    templatePatch,
    syncPolicy: { preserveResourcesOnDeletion: true },
  });
  expect(body.spec).toMatchObject({
    project: 'own',
    source: { path: 'apps/one' },
    syncPolicy: { automated: { prune: true } },
  });
  expect(body.metadata.finalizers).toBeUndefined();
});

test('a plain template leaves an unknown tag as it is', async () => {
  expect(await generated([list({ a: 'x' })], '{{a}}{{b}}')).toMatchObject([{ name: 'x{{b}}' }]);
});

test.each([
  ['unsupported-generator', 'pullRequest', [{ pullRequest: {} }], 'a', {}],
  ['unsupported-template', 'the function randAlpha', [list({})], '{{ randAlpha 3 }}', { goTemplate: true }],
  [
    'unknown-clusters',
    '`clusters` in tideway.yaml',
    [{ clusters: { selector: { matchLabels: { a: 'b' } } } }],
    'a',
    {},
  ],
  [
    'render-failed',
    'have no b',
    [list({ a: 'x' })],
    '{{ .b }}',
    { goTemplate: true, goTemplateOptions: ['missingkey=error'] },
  ],
  ['render-failed', 'twice', [list({}, {})], 'a', {}],
  ['render-failed', 'both generators', [{ matrix: { generators: [list({ a: '1' }), list({ a: '2' })] } }], 'a', {}],
  ['source-escapes', 'leads out', [folders({ path: '../*' })], 'a', {}],
])('%s: %s', async (code, words, generators, name, spec) => {
  const { tree, unread } = await load(withSet(generators, name, spec, 'apps/one', {}), { lenient: true });
  expect([tree, unread]).toMatchObject([
    'set',
    [{ code, message: expect.stringContaining(words), object: { name: 'set' } }],
  ]);
});
