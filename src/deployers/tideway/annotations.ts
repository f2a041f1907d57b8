import { CRD } from '../../kube/crd.ts';
import { parseDuration } from '../../model/duration.ts';
import type { KubeObject } from '../../model/object.ts';
import { didYouMean } from '../../model/spelling.ts';
import { NEEDS_ANNOTATIONS } from '../../needs/stated/needs-annotations.ts';
import { choiceRule, type AnnotationRule } from '../contract/annotation-rule.ts';

export const KEEP = 'tideway.dev/keep';
const RELEASE_FINALIZERS = 'tideway.dev/release-finalizers';
export const RECREATE = 'tideway.dev/recreate';

/** Parses `NAME[, NAME] after DURATION`. Returns `undefined` if the annotation is absent or malformed. */
export function finalizerReleaseOf(object: KubeObject): { names: string[]; after: number } | undefined {
  const words = object.annotations[RELEASE_FINALIZERS]?.trim().split(/\s+/) ?? [];
  const after = words.at(-2) === 'after' ? parseDuration(words.at(-1)!) : undefined;
  const names = words
    .slice(0, -2)
    .join(' ')
    .split(',')
    .map((name) => name.trim());
  return after !== undefined && names.every((name) => /^\S+$/.test(name)) ? { names, after } : undefined;
}

/** Deleting one of these loses data that no manifest can bring back. */
export const DATA_TYPES = ['PersistentVolumeClaim', 'PersistentVolume', 'Namespace', CRD];

export const DATA_KINDS = DATA_TYPES.map((type) => type.split('.')[0]!);

export function asksToBeRecreated({ annotations }: KubeObject): boolean {
  return annotations[RECREATE] === 'true';
}

const KNOWN = [
  ...Object.keys(NEEDS_ANNOTATIONS),
  ...['ready-when', 'failed-when', 'stack', 'hook-run'].map((name) => `tideway.dev/${name}`),
  KEEP,
  RECREATE,
  RELEASE_FINALIZERS,
];

/** A mistake in one of these is an error under every deployer. */
export const TIDEWAY_ANNOTATIONS: readonly AnnotationRule[] = [
  choiceRule(KEEP, ['true', 'false']),
  choiceRule(RECREATE, ['true', 'false']),
  {
    key: RELEASE_FINALIZERS,
    faults: (object) => (finalizerReleaseOf(object) ? [] : ['write NAME[, NAME] after DURATION']),
  },
  {
    key: /^tideway\.dev\//,
    faults: (_, key) => (KNOWN.includes(key) ? [] : [`unknown annotation${didYouMean(key, KNOWN)}`]),
  },
];
