import { builtInType } from '../../kube/built-in-types.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { listAt, textAt, textsAt, type Path } from '../../model/json.ts';
import { allOf, type NeededState } from '../../model/need.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import type { Workload } from '../../model/workload.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { kubectlCalls, UNKNOWN, type KubectlCall } from './kubectl-calls.ts';

interface LocatedCall extends KubectlCall {
  readonly path: Path;
}

/** Lists the calls that must end before the workload is ready: those of init containers, and all those of a Job. */
export function blockingCalls({ spec, specPath, runs }: Workload): LocatedCall[] {
  const fields = runs === 'task' ? ['initContainers', 'containers'] : runs === 'service' ? ['initContainers'] : [];
  return fields.flatMap((field) =>
    listAt(spec, field).flatMap((container, index) => {
      if (textAt(container, 'restartPolicy') === 'Always') return [];
      const path = [...specPath, field, index, textsAt(container, 'args').length > 0 ? 'args' : 'command'];
      return kubectlCalls(container).map((call) => ({ ...call, path }));
    }),
  );
}

export function callsKubectl(workload: Workload): boolean {
  return blockingCalls(workload).some((call) => !call.optional);
}

export function reachesOwnCluster({ flags }: KubectlCall): boolean {
  return !['context', 'kubeconfig', 'server', 'dry-run'].some((flag) => flags.has(flag));
}

/** Adds the needs and effects of `kubectl wait`, `rollout status`, `delete`, and a `patch` that removes finalizers. */
export function kubectlNeeds(builder: NeedsBuilder): void {
  for (const workload of builder.index.workloads) {
    const subject = workload.object;
    for (const call of blockingCalls(workload)) {
      const { words, flags, optional, path } = call;
      if (!reachesOwnCluster(call) || flags.has('field-selector')) continue;
      const verb = words[0] === 'rollout' ? `rollout ${words[1]}` : (words[0] ?? '');
      const releases = verb === 'patch' && removesFinalizers(flags.get('patch') ?? '');
      const state = awaitedState(verb, flags);
      if (!state && !releases && verb !== 'delete') continue;

      const operands = words.slice(verb.split(' ').length);
      const targets = targetsOf(builder.index, subject, operands, flags).filter((target) => target !== subject);
      const because = `Its container runs kubectl ${verb} on it.`;
      const reason = { kind: 'need', because, imposedBy: 'author', at: { object: subject, path } } as const;
      if (state && !optional) builder.need({ subject, to: 'ready', ...allOf(targets, state), survives: true, reason });
      for (const target of releases || verb === 'delete' ? targets : []) {
        builder.effects.push({ actor: subject, does: releases ? 'release' : 'delete', target, reason });
      }
    }
  }
}

function awaitedState(verb: string, flags: KubectlCall['flags']): NeededState | undefined {
  if (verb === 'rollout status') return 'ready';
  if (verb === 'delete') return flags.get('wait') === 'false' ? undefined : 'gone';
  if (verb !== 'wait') return undefined;
  const condition = (flags.get('for') ?? '').toLowerCase();
  if (condition === 'delete') return 'gone';
  return /^condition=(ready|available|complete|established|healthy|succeeded)(=true)?$/.test(condition)
    ? 'ready'
    : 'exists';
}

function removesFinalizers(patch: string): boolean {
  return (
    /finalizers"?\s*:\s*(null|\[\s*\])/.test(patch) ||
    (patch.includes('/metadata/finalizers') && !/\badd\b/.test(patch))
  );
}

/** Resolves `TYPE NAME...`, `TYPE/NAME...`, or `TYPE` with a selector or `--all`, to objects of the input. */
function targetsOf(
  index: ObjectIndex,
  from: KubeObject,
  operands: readonly string[],
  flags: KubectlCall['flags'],
): KubeObject[] {
  const [first = '', ...names] = operands;
  // A namespace from an unknown variable is usually the pod's own, through the downward API.
  const given = flags.get('namespace');
  const namespace = given === undefined || given.includes(UNKNOWN) ? from.home : given;
  const named = (word: string, name: string): KubeObject[] =>
    typesCalled(index, word).flatMap((type) => index.find(from, type, name, namespace));
  if (first.includes('/')) return operands.flatMap((operand) => named(...(operand.split('/') as [string, string])));
  if (names.length > 0) return first.split(',').flatMap((word) => names.flatMap((name) => named(word, name)));

  const labels = flags.has('all') ? {} : equalitiesIn(flags.get('selector'));
  if (!labels) return [];
  const isInScope = (object: KubeObject): boolean =>
    object.cluster === from.cluster && (flags.has('all-namespaces') || ['', namespace].includes(object.namespace));
  return first.split(',').flatMap((word) => {
    // A wait for a workload's pods is a wait for the workload, but deleting them only restarts it.
    const ofPods = /^(po|pods?)$/.test(word) && flags.has('selector') && flags.get('for')?.startsWith('condition');
    const matching = ofPods
      ? index.workloads
          .filter(({ podLabels, runs }) => runs === 'service' && hasLabels(podLabels, labels))
          .map(({ object }) => object)
      : typesCalled(index, word).flatMap((type) =>
          index.ofType(type).filter((object) => hasLabels(object.labels, labels)),
        );
    return matching.filter(isInScope);
  });
}

function equalitiesIn(selector: string | undefined): StringMap | undefined {
  const pairs = selector?.split(',').map((term) => /^\s*([\w./-]+)==?([\w.-]*)\s*$/.exec(term));
  if (!pairs || pairs.includes(null)) return undefined;
  return Object.fromEntries(pairs.map((pair) => [pair![1]!, pair![2]!]));
}

/** Finds the types in the input that kubectl accepts a word for: a kind, a plural or a short name, with any group. */
function typesCalled(index: ObjectIndex, word: string): string[] {
  const [name = '', ...rest] = word.toLowerCase().split('.');
  const group = rest.join('.').replace(/^v\d+((alpha|beta)\d+)?\./, '');
  return index
    .samples()
    .filter((sample) => {
      const shortNames =
        builtInType(sample.group, sample.kind)?.shortNames ??
        textsAt(index.definitionsOf(sample)[0]?.body, 'spec', 'names', 'shortNames');
      return (
        sample.group.startsWith(group) &&
        [sample.kind.toLowerCase(), index.pluralOf(sample), ...shortNames].includes(name)
      );
    })
    .map((sample) => sample.type);
}
