// `apply --follow` against the real API server: it writes what Flux or Argo CD would, or nothing.
import { expect, test } from 'vitest';
import { LiveStack } from '../engine/live-stack.ts';
import { application, configMap, echoChart, fluxKustomization, object, repository, valuesIn } from './repository.ts';

const CIPHERTEXT = 'ENC[AES256_GCM,data:c2VjcmV0,iv:aXY=,tag:dGFn,type:str]';
const FROM_GIT = { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'flux-system' } };
const secret = (name: string, stringData: object) => object('v1', 'Secret', name, { stringData });
const release = (spec: object) =>
  object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web', { spec: { chart: { spec: FROM_GIT }, ...spec } });
const kustomization = ({ namespace }: LiveStack, name: string, spec: object = {}) => ({
  ...fluxKustomization(name, name, { targetNamespace: namespace, ...spec }),
  metadata: { name, namespace },
});

async function deploy(stack: LiveStack, files: Record<string, unknown>, ...flags: string[]) {
  const result = await stack.apply(repository(files), '--follow', '--yes', ...flags);
  expect(result.code, result.stderr).toBe(0);
  return result;
}

test('values and variables come from the cluster, and nothing is written until they are there', async () => {
  const stack = await LiveStack.create();
  const files = {
    'root.yaml': [
      release({ valuesFrom: [{ kind: 'Secret', name: 'values' }] }),
      kustomization(stack, 'site', { postBuild: { substituteFrom: [{ kind: 'ConfigMap', name: 'vars' }] } }),
    ],
    ...echoChart('chart', { password: 'changeme' }),
    'site/all.yaml': configMap('site', { url: 'https://${domain}', tier: '${tier:=dev}' }),
  };
  const refused = await stack.apply(repository(files), '--follow');
  expect(refused.code).toBe(2);
  expect(refused.stderr).toMatch(/root\.yaml:1: HelmRelease web .*Secret \S+values is neither in the cluster/);
  expect(refused.stderr).toMatch(/root\.yaml:3: Kustomization site .*ConfigMap \S+vars is neither in the cluster/);
  expect(await stack.names('ConfigMap')).toEqual([]);

  await stack.create(secret('values', { 'values.yaml': 'password: correct-horse' }));
  await stack.create(configMap('vars', { domain: 'example.com', tier: 'prod' }));
  const planned = await stack.run('plan', '-f', repository(files), '--follow');
  expect(planned.stdout).toContain('https://example.com');
  expect(planned.stdout + planned.stderr).not.toContain('correct-horse');
  await deploy(stack, files);
  expect(valuesIn({ body: await stack.get('ConfigMap', 'web') })).toEqual({ password: 'correct-horse' });
  expect((await stack.get('ConfigMap', 'site')).data).toEqual({ url: 'https://example.com', tier: 'prod' });
});

test('a plan asks the cluster for neither the kind nor the namespace of what it follows', async () => {
  const stack = await LiveStack.create();
  const pod = object('v1', 'Pod', 'web', { spec: { containers: [{ name: 'web', image: 'web' }] } });
  const owner = fluxKustomization('site', 'site', { targetNamespace: stack.namespace });
  const { stdout, stderr } = await stack.run(
    'plan',
    '-f',
    repository({ 'root.yaml': owner, 'site/all.yaml': pod }),
    '--follow',
  );
  expect(stdout).toContain('1 to create');
  expect(stdout + stderr).not.toContain('Kustomization site cannot be applied');
});

test('a HelmRelease is rendered with the values, defaults and metadata that Flux gives it', async () => {
  const stack = await LiveStack.create();
  await stack.create(secret('parts', { pin: '12345678', quoted: '"007"', blob: 'a,b\\{c}', list: '{x,true}' }));
  const part = (valuesKey: string, more = {}) => ({
    ...{ kind: 'Secret', name: 'parts', valuesKey, targetPath: `db.${valuesKey}` },
    ...more,
  });
  const hook = configMap({ name: 'hook', annotations: { 'helm.sh/hook': 'pre-install' } });
  await deploy(stack, {
    'root.yaml': release({
      chart: { spec: { ...FROM_GIT, valuesFiles: ['chart/prod.yaml'] } },
      valuesFrom: [
        ...[part('pin'), part('quoted'), part('blob', { literal: true }), part('list')],
        ...[part('absent', { optional: true }), { kind: 'ConfigMap', name: 'absent', optional: true }],
      ],
      values: { db: { pin: 0 } },
      commonMetadata: { labels: { team: 'red' } },
      postRenderStrategy: 'nohooks',
    }),
    ...echoChart('chart', { replaced: true }),
    'chart/prod.yaml': { tier: 'prod' },
    'chart/templates/pin.yaml': JSON.stringify(configMap('pin', { pin: '{{ .Values.db.pin }}' })),
    'chart/templates/hook.yaml': hook,
  });
  const [web, pin, ran] = await Promise.all(['web', 'pin', 'hook'].map((name) => stack.get('ConfigMap', name)));
  expect(valuesIn({ body: web })).toEqual({
    tier: 'prod',
    db: { pin: 12345678, quoted: '007', blob: 'a,b\\{c}', list: ['x', true] },
  });
  expect([pin.data.pin, web.metadata.labels.team, ran.metadata.labels?.team]).toEqual(['12345678', 'red', undefined]);
});

test('ciphertext is never applied, with or without --follow', async () => {
  const stack = await LiveStack.create();
  const folder = repository({
    'root.yaml': kustomization(stack, 'site', { decryption: { provider: 'sops' } }),
    'site/kustomization.yaml': { secretGenerator: [{ name: 'token', envs: ['token.env'] }] },
    'site/token.env': `TOKEN=${CIPHERTEXT}\n`,
    'plain/secret.yaml': `kind: Secret\napiVersion: v1\nmetadata: {name: a}\nstringData:\n  a: "${CIPHERTEXT}"`,
    ...echoChart('chart'),
    'values.yaml': { unused: CIPHERTEXT },
  });
  const outcomes = await Promise.all([
    stack.apply(`${folder}/root.yaml`, '--follow'),
    stack.apply(`${folder}/plain`),
    stack.apply(`${folder}/chart`, '--values', `${folder}/values.yaml`),
  ]);
  expect(outcomes).toMatchObject([
    { code: 2, stderr: expect.stringMatching(/kustomization\.yaml:1: Secret token\S* is encrypted with SOPS/) },
    { code: 2, stderr: expect.stringContaining('secret.yaml:5: Secret a is encrypted with SOPS') },
    { code: 2, stderr: expect.stringContaining('values.yaml is encrypted with SOPS') },
  ]);
  expect(await stack.names('Secret')).toEqual([]);
});

test('the tree under a suspended Kustomization is neither changed nor pruned', async () => {
  const stack = await LiveStack.create();
  const files = (suspend: boolean, value: string) => ({
    'root.yaml': kustomization(stack, 'outer', { suspend }),
    'outer/all.yaml': [kustomization(stack, 'inner'), ...(suspend ? [] : [configMap('removed')])],
    'inner/all.yaml': configMap('deep', { value }),
  });
  await deploy(stack, files(false, 'old'));
  const { stderr } = await deploy(stack, files(true, 'new'));
  expect(stderr).toContain('Kustomization outer was not read: it is suspended');
  expect(await stack.names('ConfigMap')).toEqual(['deep', 'removed']);
  expect((await stack.get('ConfigMap', 'deep')).data.value).toBe('old');
});

test('disableHooks holds for its own operation alone', async () => {
  const stack = await LiveStack.create();
  const events = ['pre-install', 'pre-upgrade', 'pre-delete'];
  const files = (values: object) => ({
    'root.yaml': release({ install: { disableHooks: true }, uninstall: { disableHooks: true }, values }),
    ...echoChart('chart'),
    'chart/templates/hooks.yaml': events.map((name) => configMap({ name, annotations: { 'helm.sh/hook': name } })),
  });
  await deploy(stack, files({}));
  await deploy(stack, files({ changed: true }));
  expect((await stack.run('delete', '--yes')).code).toBe(0);
  const applied = (await stack.writes()).filter((write) => write.startsWith('apply configmaps/pre-'));
  expect(applied).toEqual(['apply configmaps/pre-upgrade']);
});

test("an Application's chart sees the cluster's APIs, and has no lookup", async () => {
  const stack = await LiveStack.create();
  const destination = { server: 'https://kubernetes.default.svc', namespace: stack.namespace };
  await deploy(stack, {
    'root.yaml': application('web', { path: 'chart' }, { destination }),
    ...echoChart('chart'),
    'chart/templates/facts.yaml': `{apiVersion: v1, kind: ConfigMap, metadata: {name: facts}, data: {
  hasKind: '{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}',
  found: '{{ lookup "v1" "Namespace" "" "default" | empty | not }}' }}`,
  });
  expect((await stack.get('ConfigMap', 'facts')).data).toEqual({ hasKind: 'true', found: 'false' });
});

test('a HelmRelease that joins a stack later is rendered as an install', async () => {
  const stack = await LiveStack.create();
  await deploy(stack, { 'root.yaml': configMap('first') });
  await deploy(stack, {
    'root.yaml': [configMap('first'), release({})],
    ...echoChart('chart'),
    'chart/templates/facts.yaml': configMap('facts', { isInstall: '{{ .Release.IsInstall }}' }),
  });
  expect((await stack.get('ConfigMap', 'facts')).data).toEqual({ isInstall: 'true' });
});
