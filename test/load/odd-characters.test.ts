// YAML folds or refuses some characters that JSON leaves bare, and Helm and Kustomize read what they are given as YAML.
import { expect, test } from 'vitest';
import { toYamlText } from '../../src/model/json.ts';
import { application, checkout, configMap, echoChart, fluxKustomization, loadWhole, object } from './repository.ts';

const odd = 'a\u007f b\u0085 c\u2028 d';
const chart = {
  ...echoChart('chart'),
  'chart/templates/echo.yaml':
    'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: echo}\nbinaryData: {odd: {{ b64enc .Values.odd }} }',
};
const helmRelease = object('helm.toolkit.fluxcd.io/v2', 'HelmRelease', 'web', {
  spec: { chart: { spec: { chart: 'chart', sourceRef: { kind: 'GitRepository', name: 'repo' } } }, values: { odd } },
});

test.each([
  ['app.yaml', application('web', { path: 'chart', helm: { valuesObject: { odd } } })],
  ['release.yaml', helmRelease],
  ['helmfile.yaml', { releases: [{ name: 'web', chart: './chart', values: [{ odd }] }] }],
  ['kustomization.yaml', { helmGlobals: { chartHome: '.' }, helmCharts: [{ name: 'chart', valuesInline: { odd } }] }],
])('the inline values of %s reach the chart unchanged', async (file, content) => {
  const { find } = await loadWhole(checkout({ ...chart, [file]: toYamlText(content) }), { paths: [file] });
  expect(find('echo').body.binaryData).toEqual({ odd: Buffer.from(odd).toString('base64') });
});

test('plain files pass through the edits of a Flux Kustomization unchanged', async () => {
  // Kustomize itself cannot print the other two.
  const data = { odd: 'c\u2028 d' };
  const folder = checkout({
    'sync.yaml': fluxKustomization('apps', 'apps', { targetNamespace: 'shop' }),
    'apps/settings.yaml': toYamlText(configMap('settings', data)),
  });
  const { find } = await loadWhole(folder, { paths: ['sync.yaml'] });
  expect(find('settings').body.data).toEqual(data);
});
