import { hasOperatorMetadata, keysIn } from '../../kube/pod-keys.ts';
import { distinct, distinctBy, pushTo } from '../../model/collections.ts';
import { anyOf, type Content } from '../../model/need.ts';
import { nameOf, type KubeObject } from '../../model/object.ts';
import { startsPodsNow, workloadOf, type Workload } from '../../model/workload.ts';
import { byKubernetes, byRule, type NeedsBuilder } from '../builder/needs-builder.ts';
import { keyUses, type KeyUse, type KnownKeys } from './key-uses.ts';
import { providedKeysOf } from './provided-keys.ts';
import { WRITE_VERBS, type Rbac } from './rbac.ts';

/** In an update, pods need the revision of a Secret or a ConfigMap that has the keys which they use. */
export function keyNeeds(builder: NeedsBuilder, rbac: Rbac): void {
  if (!builder.options.former) return;
  const supplied = keysFromElsewhere(builder);
  for (const workload of builder.index.workloads) {
    const subject = workload.object;
    if (builder.isLeaving(subject)) continue;
    for (const use of distinctBy(usesOf(builder, workload), ({ kind, name, key }) => [kind, name, key].join())) {
      const targets = builder.index.find(subject, use.kind, use.name);
      const [source] = targets;
      if (!source) providedKeyNeed(builder, workload, use);
      if (!source || builder.isLeaving(source)) continue;
      const content: Content = { name: `the key ${use.key}`, isIn: ({ body }) => keysIn(body, use).includes(use.key) };
      const former = builder.formerOf(source);
      const [had, has] = [former !== undefined && content.isIn(former), targets.some(content.isIn)];
      // Someone else has written it on the cluster, and an update leaves it there.
      const live = builder.options.snapshot?.find(source);
      if (!had && live && content.isIn(live)) continue;
      if (has) {
        if (had || !former || supplied.get(source)?.includes(use.key)) continue;
      } else {
        const isPlaceholder = keysIn(source.body, { usedAs: 'file' }).length === 0;
        if (supplied.has(source) || (!had && (isPlaceholder || !isNewUse(builder, workload, use)))) continue;
        if (mayBeFilledIn(builder, rbac, source, subject, had)) continue;
      }
      const doubt = startsPodsNow(workload) ? undefined : 'hint';
      const reason = byKubernetes(use.because, { object: subject, path: use.path });
      builder.need({ subject, to: 'ready', role: 'pods', ...anyOf(targets, 'exists'), content, doubt, reason });
    }
  }
}

/** Where an operator writes the source, pods need the revision of its provider that lists the key. */
function providedKeyNeed(builder: NeedsBuilder, workload: Workload, use: KeyUse): void {
  const subject = workload.object;
  const provided = providedKeysOf(builder, subject, use);
  if (!provided) return;
  const { provider, former, rule, keysOf } = provided;
  const content: Content = { name: `the key ${use.key}`, isIn: (one) => keysOf(one)?.includes(use.key) ?? true };
  if (content.isIn(former)) {
    if (content.isIn(provider)) return;
  } else {
    const live = builder.options.snapshot?.find({ ...subject, type: use.kind, name: use.name });
    const isFromElsewhere = live
      ? keysIn(live.body, use).includes(use.key)
      : builder.index.workloads.some(
          (other) =>
            builder.provisions.ofObject(other.object, use.kind, use.name, other.object.home)[0]?.provider ===
              provider && !isNewUse(builder, other, use),
        );
    if (isFromElsewhere) return;
  }
  const doubt = startsPodsNow(workload) ? undefined : 'hint';
  const because = `${use.because} ${use.kind} ${use.name} gets its keys from ${nameOf(provider)}.`;
  const reason = { ...byRule({ ...rule, because }, because), at: { object: subject, path: use.path } };
  builder.need({ subject, to: 'ready', role: 'pods', ...anyOf([provider], 'ready'), content, doubt, reason });
}

function usesOf(builder: NeedsBuilder, workload: Workload): KeyUse[] {
  const keysOf: KnownKeys = ({ kind, name }) => {
    const sources = builder.index.find(workload.object, kind, name);
    if (sources.length === 0) {
      const provided = providedKeysOf(builder, workload.object, { kind, name });
      const [before, now] = provided ? [provided.former, provided.provider].map(provided.keysOf) : [];
      return before && now && distinct([...before, ...now]);
    }
    const revisions = sources.flatMap((source) => [source, builder.formerOf(source) ?? source]);
    return distinct(revisions.flatMap(({ body }) => keysIn(body, { usedAs: 'file' })));
  };
  return keyUses(workload, keysOf);
}

function formerUsesOf(builder: NeedsBuilder, { object }: Workload): KeyUse[] {
  const former = builder.formerOf(object);
  const workload = former && workloadOf(former);
  return workload ? usesOf(builder, workload) : [];
}

function isNewUse(builder: NeedsBuilder, workload: Workload, { kind, name, key }: KeyUse): boolean {
  return !formerUsesOf(builder, workload).some((old) => old.kind === kind && old.name === name && old.key === key);
}

/** Finds the keys that the old pods got although no manifest had them. Something else writes to such a source. */
function keysFromElsewhere(builder: NeedsBuilder): Map<KubeObject, string[]> {
  const supplied = new Map<KubeObject, string[]>();
  for (const workload of builder.index.workloads) {
    for (const use of formerUsesOf(builder, workload).filter(({ isEnforced }) => isEnforced)) {
      const [source] = builder.index.find(workload.object, use.kind, use.name);
      const former = source && builder.formerOf(source);
      const live = source && builder.options.snapshot?.find(source);
      if (live && !keysIn(live.body, use).includes(use.key)) continue;
      if (former && !keysIn(former.body, use).includes(use.key)) pushTo(supplied, source, use.key);
    }
  }
  return supplied;
}

/**
 * Whether an operator or a workload may write keys to the source. Where the manifest had the key until now, the right
 * of a long-running workload to write it is too little to go by.
 */
function mayBeFilledIn(builder: NeedsBuilder, rbac: Rbac, source: KubeObject, user: KubeObject, had: boolean): boolean {
  const { index, provisions } = builder;
  if (hasOperatorMetadata(source.body) || provisions.ofObject(source, source.type, source.name, source.home)[0])
    return true;
  const right = {
    verbs: WRITE_VERBS,
    group: '',
    resource: index.pluralOf(source),
    name: source.name,
    namespace: source.namespace,
  };
  return index.workloads
    .filter(({ object, runs }) => object !== user && object.cluster === source.cluster && (!had || runs === 'task'))
    .flatMap((workload) => rbac.grantsOf(workload))
    .some((grant) => rbac.allows(grant, right) !== false);
}
