import { needs } from '../example.ts';

const PROTECTED = 'metadata: {finalizers: [actions.github.com/cleanup-protection]};';
const set = (name: string, metadata = '') => `AutoscalingRunnerSet.actions.github.com ${name} ${metadata}`;
const GONE = 'delete: AutoscalingRunnerSet linux gone';

export default [
  needs(`ServiceAccount linux-gha-rs-kube-mode ${PROTECTED}`, [set('linux'), set('windows')], GONE),
  needs(
    `Secret token ${PROTECTED}`,
    [set('linux', 'metadata: {annotations: {actions.github.com/cleanup-github-secret-name: token}};')],
    GONE,
  ),
  needs('ServiceAccount linux-gha-rs-kube-mode', [set('linux')]),
  needs(`ServiceAccount linux-large-gha-rs-kube-mode ${PROTECTED}`, [set('linux')]),
];
