// The Secrets and ConfigMaps that a Job or an init container creates, with kubectl or with a certificate generator.
import { nameOf, type KubeObject } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import { keyIn, type ObjectIndex } from '../builder/object-index.ts';
import { usesApi } from '../containers/api-tools.ts';
import { containerRuns } from '../containers/container-runs.ts';
import { blockingCalls, namespaceOf, type KubectlCall } from './kubectl-calls.ts';

interface Creation {
  readonly creator: KubeObject;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly tool: string;
  /** The creator may go on to wait for what uses the object, so the object may be there before it is ready. */
  readonly goesOn: boolean;
}

/** Records who provides each of them. It must run before any reference is looked up. */
export function provideCreatedObjects(builder: NeedsBuilder): void {
  const all = (index: ObjectIndex): Creation[] => index.workloads.flatMap((workload) => creationsOf(index, workload));
  const keyOf = ({ creator, kind, namespace, name }: Creation): string => keyIn(creator, kind, namespace, name);
  const creations = all(builder.index).filter(({ creator }) => !builder.isLeaving(creator));
  if (creations.length === 0) return;
  // What the earlier revision declared or created is still there.
  const earlier = new Set(all(builder.formerIndex).map(keyOf));
  for (const creation of creations) {
    const { creator, kind, namespace, name, tool, goesOn } = creation;
    if (earlier.has(keyOf(creation)) || builder.formerIndex.find(creator, kind, name, namespace).length > 0) continue;
    const because = `${nameOf(creator)} creates it with ${tool}.`;
    const rule = { name: tool, match: {}, because, origin: creator.origin };
    builder.provisions.addObject(
      { provider: creator, rule, state: goesOn ? 'admitted' : undefined },
      kind,
      namespace,
      name,
    );
  }
}

function creationsOf(index: ObjectIndex, workload: Workload): Creation[] {
  const creator = workload.object;
  const calls = blockingCalls(index, workload);
  if (calls.length === 0) return [];
  // The output of a dry run is commonly piped into kubectl apply.
  const isApplied = calls.some(({ words, flags }) => words[0] === 'apply' && flags.get('filename') === '-');
  const writes = ({ words, flags }: KubectlCall): boolean =>
    words[0] === 'create' && (isApplied || !flags.has('dry-run')) && !flags.has('context') && !flags.has('kubeconfig');
  const goesOn =
    workload.runs !== 'task' ||
    calls.some(({ words: [verb = ''], optional }) => !optional && verb !== 'create' && verb !== 'apply') ||
    containerRuns(index, workload).some((run) => run.calls().some(({ program }) => !usesApi(program)));
  return calls.filter(writes).flatMap((call) => {
    const [, type = '', second, third] = call.words;
    const [kind, name] = type === 'secret' ? ['Secret', third] : ['ConfigMap', /^(configmap|cm)$/.test(type) && second];
    return name
      ? { creator, kind, name, goesOn, namespace: namespaceOf(call, creator.home), tool: call.tool ?? 'kubectl' }
      : [];
  });
}
