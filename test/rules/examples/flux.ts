import { finalizer, needs, passive, status } from '../example.ts';

const kustomization = (spec: string) => `Kustomization.kustomize.toolkit.fluxcd.io apps spec: {${spec}}`;
const helmRelease = (spec: string) => `HelmRelease.helm.toolkit.fluxcd.io shop spec: {${spec}}`;
const git = 'GitRepository.source.toolkit.fluxcd.io';
const sources = [`${git} main`, `${git} flux/shared`, 'OCIRepository.source.toolkit.fluxcd.io main'];
const inputs = ['ConfigMap a', 'Secret a', 'Secret b', 'Secret c'];
const references = '[{kind: ConfigMap, name: a}, {kind: Secret, name: b}, {kind: Secret, name: c, optional: true}]';

export default [
  needs(kustomization('sourceRef: {kind: GitRepository, name: main}'), sources, 'ready: GitRepository main ready'),
  needs(
    helmRelease('chart: {spec: {sourceRef: {kind: GitRepository, name: shared, namespace: flux}}}'),
    sources,
    'ready: GitRepository shared ready',
  ),
  needs(helmRelease('chartRef: {kind: OCIRepository, name: main}'), sources, 'ready: OCIRepository main ready'),
  needs(
    'HelmChart.source.toolkit.fluxcd.io shop spec: {sourceRef: {kind: GitRepository, name: main}}',
    sources,
    'ready: GitRepository main ready',
  ),
  needs(
    kustomization(`postBuild: {substituteFrom: ${references}}`),
    inputs,
    'ready: ConfigMap a exists',
    'ready: Secret b exists',
  ),
  needs(helmRelease(`valuesFrom: ${references}`), inputs, 'ready: ConfigMap a exists', 'ready: Secret b exists'),
  needs(kustomization('decryption: {secretRef: {name: a}}'), inputs, 'ready: Secret a exists'),
  needs(helmRelease('kubeConfig: {secretRef: {name: a}}'), inputs, 'ready: Secret a exists'),
  needs(`${git} main spec: {secretRef: {name: a}}`, inputs, 'ready: Secret a exists'),
  [kustomization(''), helmRelease(''), `${git} main`].map((object) => finalizer(object, 'finalizers.fluxcd.io')),
  passive('HelmRepository.source.toolkit.fluxcd.io charts spec: {type: oci}'),
  status('HelmRepository.source.toolkit.fluxcd.io charts spec: {}', 'standard'),
];
