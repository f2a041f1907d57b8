import { builtInType } from '../../kube/built-in-types.ts';
import { hasLabels } from '../../kube/label-selector.ts';
import { textsAt } from '../../model/json.ts';
import { allOf, anyOf, type NeededState } from '../../model/need.ts';
import type { KubeObject, StringMap } from '../../model/object.ts';
import type { NeedsBuilder } from '../builder/needs-builder.ts';
import type { ObjectIndex } from '../builder/object-index.ts';
import { statefulSetOfPod } from '../containers/service-names.ts';
import { blockingCalls, namespaceOf, reachesOwnCluster, type KubectlCall } from './kubectl-calls.ts';
import type { ServiceBackends } from './service-backends.ts';

/**
 * Adds the needs and effects of `kubectl wait`, `rollout status`, `delete`, a `get` that must succeed, and a `patch`
 * that removes finalizers.
 */
export function kubectlNeeds(builder: NeedsBuilder, backends: ServiceBackends): void {
  const { index } = builder;
  for (const workload of index.workloads) {
    const subject = workload.object;
    let hasWritten = false;
    for (const call of blockingCalls(index, workload)) {
      const { words, flags, optional, isRequired, tool, path } = call;
      if (!reachesOwnCluster(call) || flags.has('field-selector')) continue;
      const verb = words[0] === 'rollout' ? `rollout ${words[1]}` : (words[0] ?? '');
      const releases = verb === 'patch' && removesFinalizers(flags.get('patch') ?? '');
      // A script may get what it has just made.
      hasWritten ||= !tool && (verb === 'create' || verb === 'apply');
      const state = verb === 'get' && isRequired && !hasWritten ? polledState(call) : awaitedState(verb, flags);
      if (!state && !releases && verb !== 'delete') continue;

      const operands = words.slice(verb.split(' ').length);
      const targets = targetsOf(index, subject, operands, call).filter((target) => target !== subject);
      const because = tool ? `It runs ${tool}, which needs that.` : `Its container runs kubectl ${verb} on it.`;
      const reason = { kind: 'need', because, imposedBy: 'author', at: { object: subject, path } } as const;
      for (const target of releases || verb === 'delete' ? targets : []) {
        builder.effects.push({ actor: subject, does: releases ? 'release' : 'delete', target, reason });
      }
      if (!state || optional) continue;

      // Every new pod looks for the Job again, so the Job must not be deleted when it completes.
      const looksAgain = isRequired && workload.runs === 'service' && targets.every(({ type }) => type === 'Job.batch');
      const base = { subject, to: 'ready', survives: !looksAgain, reason } as const;
      const isList = verb === 'get' && flags.has('selector');
      builder.need({ ...base, ...(isList ? anyOf : allOf)(targets, state) });
      for (const service of (tool || verb === 'get') && state === 'ready'
        ? targets.filter(({ type }) => type === 'Service')
        : []) {
        for (const behind of backends.at(service).slice(1)) builder.need({ ...base, ...behind });
      }
      const secret = /^secrets?[/ ]([^ ]+)$/.exec(operands.join(' '))?.[1];
      const namespace = namespaceOf(call, subject.home);
      if (
        secret &&
        state === 'exists' &&
        targets.length === 0 &&
        builder.provisions.ofObject(subject, 'Secret', secret, namespace)[0]
      )
        builder.refer({ subject, to: 'ready', state, type: 'Secret', name: secret, namespace, reason });
    }
  }
}

/** A loop that reads one of these fields waits for more than the object's existence. */
function polledState({ isRetried, flags }: KubectlCall): NeededState {
  const fields = /\.status\.(succeeded|readyReplicas|availableReplicas)|=="(Complete|Ready|Available)"|\.addresses\b/;
  return isRetried && fields.test(flags.get('output') ?? '') ? 'ready' : 'exists';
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
function targetsOf(index: ObjectIndex, from: KubeObject, operands: readonly string[], call: KubectlCall): KubeObject[] {
  const { words, flags } = call;
  const [first = '', ...names] = operands;
  const namespace = namespaceOf(call, from.home);
  // A wait for a workload's pods is a wait for the workload, but deleting them only restarts it.
  const awaitsPods = (word: string): boolean =>
    /^(po|pods?)$/.test(word) && (words[0] === 'get' || !!flags.get('for')?.startsWith('condition'));
  const named = (word: string, name: string): KubeObject[] => {
    const statefulSet = awaitsPods(word) && statefulSetOfPod(index, from, name, namespace);
    const types = /^(ep|endpoints)$/.test(word) && words[0] === 'get' ? ['Service'] : typesCalled(index, word);
    return statefulSet ? [statefulSet] : types.flatMap((type) => index.find(from, type, name, namespace));
  };
  if (first.includes('/')) return operands.flatMap((operand) => named(...(operand.split('/') as [string, string])));
  if (names.length > 0) return first.split(',').flatMap((word) => names.flatMap((name) => named(word, name)));

  const labels = flags.has('all') ? {} : equalitiesIn(flags.get('selector'));
  if (!labels) return [];
  const isInScope = (object: KubeObject): boolean =>
    object.cluster === from.cluster && (flags.has('all-namespaces') || ['', namespace].includes(object.namespace));
  return first.split(',').flatMap((word) => {
    const ofPods = awaitsPods(word) && flags.has('selector');
    const matching = ofPods
      ? index.workloads
          .filter(({ podLabels, runs }) => (runs === 'service' || words[0] === 'get') && hasLabels(podLabels, labels))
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
