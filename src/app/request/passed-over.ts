import { ARGO_HOOK, isSkipped } from '../../deployers/argocd/annotations.ts';
import { HELM_HOOK, helmEventsOf } from '../../deployers/helm/annotations.ts';
import { isArgoHook, isHook, stagesOf } from '../../deployers/tideway/hook-annotations.ts';
import { fieldName } from '../../kube/field-path.ts';
import { repeatsIn } from '../../kube/repeated-items.ts';
import { fullNameOf, type KubeObject } from '../../model/object.ts';
import { listed } from '../../model/phrases.ts';
import { allStacks, type Stack } from '../../model/stack.ts';
import { overriddenIn } from '../../revision/entries-of-stack.ts';
import type { Entry } from '../../revision/entry.ts';

const AS_HELM = 'Helm ignores that, and so does --order helm.';

/** Names what is in the input and will not reach the cluster, or not when Helm would send it. */
export function passedOver(root: Stack, entries: readonly Entry[]): string[] {
  const overridden = allStacks([root]).flatMap((stack) => [...overriddenIn(stack)]);
  return [
    ...overridden.map(
      ([object, { origin }]) =>
        `${fullNameOf(object)} of ${object.origin.file} is passed over for a later one of that name in ${origin.file}.`,
    ),
    ...entries.flatMap(({ object, parent }) => remarksOn(object, parent === undefined && !!object.template)),
  ];
}

function remarksOn(object: KubeObject, isOfChart: boolean): string[] {
  const name = fullNameOf(object);
  if (isSkipped(object)) return [`${name} is passed over: it has ${ARGO_HOOK}: Skip.${isOfChart ? ` ${AS_HELM}` : ''}`];
  if (isHook(object) && !isArgoHook(object) && helmEventsOf(object)!.length === 0)
    return [`${name} is passed over: its ${HELM_HOOK} has an event that Helm does not know.`];
  const repeats = repeatsIn(object).map(
    ({ path, names }) => `${name} repeats ${listed(names)} in ${fieldName(path)}, and only the last is written.`,
  );
  if (!isOfChart || !isArgoHook(object)) return repeats;
  const { [ARGO_HOOK]: phases, ...annotations } = object.annotations;
  const differs = (['install', 'upgrade', 'delete'] as const).some((operation) =>
    stagesOf({ ...object, annotations }, operation).some((stage) => !stagesOf(object, operation).includes(stage)),
  );
  return differs ? [...repeats, `${name} runs in ${phases}, as its ${ARGO_HOOK} says. ${AS_HELM}`] : repeats;
}
