// Flux's `healthCheckExprs`, by which a Kustomization or a HelmRelease judges its objects.
import { compile, compileErrorOf, type Expression } from '../cel/expression.ts';
import { HELM_RELEASE, KUSTOMIZATION } from '../kube/gitops-types.ts';
import { listAt, textAt, type Json } from '../model/json.ts';
import { originOf, splitApiVersion, type KubeObject } from '../model/object.ts';
import { problemAt, type Problem } from '../model/problem.ts';

/** Flux evaluates them in this order, and the first that is true decides. */
const STEPS = [
  ['inProgress', 'waiting'],
  ['failed', 'failed'],
  ['current', 'ready'],
] as const;

/** In Flux's expressions, each top-level field of the object is a variable. */
const FIELDS = 'apiVersion kind metadata spec status data binaryData subsets endpoints secrets webhooks'.split(' ');

export type HealthCheck = readonly { readonly expression: Expression; readonly state: (typeof STEPS)[number][1] }[];

/** The owner's entry for the object's kind, or else for its whole group. The version does not count. */
export function healthCheckEntryFor(owner: KubeObject, { group, kind }: KubeObject): Json | undefined {
  const ofGroup = entriesOf(owner).filter(
    (entry) => splitApiVersion(textAt(entry, 'apiVersion') ?? '').group === group,
  );
  return ofGroup.find((entry) => textAt(entry, 'kind') === kind) ?? ofGroup.find((entry) => !textAt(entry, 'kind'));
}

export function compileHealthCheck(entry: Json): HealthCheck {
  return STEPS.flatMap(([field, state]) => {
    const source = textAt(entry, field);
    // `apply` refuses a bad expression, but a revision that an earlier release recorded may hold one.
    return source && !compileErrorOf(source, FIELDS) ? { expression: compile(source, FIELDS), state } : [];
  });
}

export function healthCheckProblems(owner: KubeObject): Problem[] {
  return entriesOf(owner).flatMap((entry, index) =>
    STEPS.flatMap(([field]) => {
      const source = textAt(entry, field);
      const fault = source ? compileErrorOf(source, FIELDS) : field === 'current' && 'it is missing';
      const origin = originOf({ object: owner, path: ['spec', 'healthCheckExprs', index, field] });
      return fault ? problemAt(origin, `${field} of healthCheckExprs: ${fault}`) : [];
    }),
  );
}

function entriesOf({ type, body }: KubeObject): readonly Json[] {
  // Helm's legacy wait does not use them.
  const usesThem =
    type === HELM_RELEASE ? textAt(body, 'spec', 'waitStrategy', 'name') !== 'legacy' : type === KUSTOMIZATION;
  return usesThem ? listAt(body, 'spec', 'healthCheckExprs') : [];
}
