// What Flux and Argo CD sources render to for a cluster, where nothing may be assumed.
import { describe, expect, test } from 'vitest';
import { freshNamespace, plane } from '../control-plane/live.ts';
import { LiveStack } from '../engine/live-stack.ts';
import {
  application,
  checkout,
  configMap,
  echoChart,
  fluxKustomization,
  git,
  object,
  repository,
  URL,
  valuesIn,
} from './repository.ts';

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
  expect(valuesIn(await stack.get('ConfigMap', 'web'))).toEqual({ password: 'correct-horse' });
  expect((await stack.get('ConfigMap', 'site')).data).toEqual({ url: 'https://example.com', tier: 'prod' });
});
