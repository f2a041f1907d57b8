import { seeded } from '../seeded.ts';
import { configMap, deployment, job, wave } from './objects.ts';

const HOOKS = ['PreSync', 'Sync', 'PostSync', 'PreDelete', 'PostDelete'];

export function randomStack(seed: number) {
  const { between, pick, chance, times } = seeded(seed);
  const kinds = times(2, 6, () => pick(['ConfigMap', 'Deployment', 'Deployment', 'Job']));
  return kinds.map((kind, index) => {
    const other = (index + between(1, kinds.length - 1)) % kinds.length;
    const isQuorum = chance(20) && kinds.filter((each, at) => each === 'Deployment' && at !== index).length >= 2;
    const target = isQuorum ? `${between(1, 2)} of Deployment/*` : `${kinds[other]}/o${other}`;
    const step = pick(['apply', 'ready', 'delete']);
    const state = pick(step === 'delete' ? ['exists', 'ready', 'gone'] : ['exists', 'ready']);
    const annotations = {
      ...(chance(50) && wave(between(0, 2))),
      ...(chance(45) && { [`tideway.dev/${step}-needs`]: `${target} ${state}` }),
      ...(chance(5) && { 'tideway.dev/keep': 'true' }),
      ...(chance(kind === 'Job' ? 70 : 10) && {
        'argocd.argoproj.io/hook': pick(HOOKS),
        'argocd.argoproj.io/hook-delete-policy': pick(['HookSucceeded', 'BeforeHookCreation']),
      }),
    };
    if (kind === 'ConfigMap') return configMap(`o${index}`, annotations);
    const made = kind === 'Job' ? job(`o${index}`, annotations) : deployment(`o${index}`, annotations);
    if (kinds[other] === 'ConfigMap' && chance(50))
      made.spec.template.spec.volumes = [{ name: 'v', configMap: { name: `o${other}` } }];
    return made;
  });
}
