import { imposedByRule } from '../model/graph.ts';
import { fullNameOf, nameOf, typeOf } from '../model/object.ts';
import { NeedsBuilder } from '../needs/builder/needs-builder.ts';
import { until, type StuckCause } from './causes/cause.ts';
import { safeRepair } from './causes/repairs.ts';
import { applicationCauses } from './kinds/argocd/application.ts';
import type { CachedReader } from './live/cached-reader.ts';
import { kindsSelected } from './live/live-needs.ts';
import { holds } from './live/object-state.ts';
import type { ReadResult } from './live/observed-object.ts';

/** Explains a missing object by what should have created it, if that is known. */
export async function missingCauses(object: ReadResult, reader: CachedReader): Promise<StuckCause[]> {
  if ((await reader.typeFor(object)) === null) {
    const repairs = [safeRepair(`Install the CRD or the operator that brings ${object.type}.`)];
    return [{ text: `does not exist, as the cluster does not serve ${object.type}`, repairs }];
  }
  const creators = [...(await providerCauses(object, reader)), ...(await applicationCauses(object, reader))];
  if (creators.length > 0) return creators;
  const where = object.namespace ? ` in namespace ${object.namespace}` : '';
  const repairs = [safeRepair(`Create ${fullNameOf(object)}, or correct the name where it is referred to.`)];
  return [{ text: `does not exist${where}`, repairs }];
}

async function providerCauses(object: ReadResult, reader: CachedReader): Promise<StuckCause[]> {
  const rules = reader.rules.filter(
    ({ provides }) => provides?.kind && typeOf({ group: provides.group ?? '', kind: provides.kind }) === object.type,
  );
  const { types } = rules.length > 0 ? await reader.discover() : { types: [] };
  const served = new Set(types.map(typeOf));
  const lists = await Promise.all(
    rules.map(async ({ match, provides }) => {
      const kinds = (await kindsSelected(match, reader)).filter((kind) => served.has(typeOf(kind)));
      const namespace = provides?.namespaceFrom ? undefined : object.namespace;
      return Promise.all(kinds.map((kind) => reader.list(kind, { namespace })));
    }),
  );
  const candidates = new Set(lists.flat().flatMap((list) => list ?? []));
  const { provisions } = new NeedsBuilder([...candidates], { rules });
  const causes: StuckCause[] = [];
  for (const { provider, rule } of provisions.ofObject(object, object.type, object.name, object.namespace)) {
    const next = { object: provider, state: 'ready' } as const;
    const shared = { because: rule.because, imposedBy: imposedByRule(rule.name) };
    const text = `does not exist, though ${nameOf(provider)}, which makes it, reports no trouble`;
    const repairs = [safeRepair(`Check that the operator of ${fullNameOf(provider)} runs, and read its log.`)];
    const isReady = await holds(next, reader);
    causes.push(isReady ? { text, names: [provider], repairs, ...shared } : until('does not exist', next, shared));
  }
  return causes;
}
