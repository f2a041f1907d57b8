import { overriddenBody } from '../../cel/overrides.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { formatTimestamp } from '../../kube/timestamp.ts';
import { ENO_PREFIX, INHERITED, OVERRIDES } from '../../model/eno/annotations.ts';
import { affectedObjectOf } from '../../model/eno/patch.ts';
import { labelsAndAnnotationsOf, type KubeObject } from '../../model/object.ts';
import { defaultsOf, type CompositionMetadata } from '../../revision/composition.ts';
import type { Entry } from '../../revision/entry.ts';
import type { Desired } from '../../revision/revision.ts';
import { fallbackOn, type Requests } from '../clients/requests.ts';

const NO_COMPOSITION: CompositionMetadata = { name: '', namespace: '', labels: {}, annotations: {} };

/** Returns a manifest after its overrides, which are evaluated against the live object. */
export function withOverrides(
  object: KubeObject,
  live: LiveObject | undefined,
  composition: CompositionMetadata | undefined,
  deletionTimestamp: string | null = null,
): KubeObject {
  if (!(OVERRIDES in object.annotations)) return object;
  const { name, namespace, labels, annotations } = composition ?? NO_COMPOSITION;
  const body = overriddenBody(object, live, { metadata: { name, namespace, labels, annotations, deletionTimestamp } });
  const own = labelsAndAnnotationsOf(body);
  return { ...object, ...own, body, annotations: { ...defaultsOf(composition), ...own.annotations } };
}

/** Gives each entry the Eno annotations that the Composition's defaults and its own overrides currently yield. */
export async function withEnoAnnotations<T extends Desired>(
  requests: Requests,
  contents: T,
  isTeardown: boolean,
): Promise<T> {
  const { composition, entries } = contents;
  const defaults = defaultsOf(composition);
  const hasDefaults = Object.keys(defaults).length > 0;
  const overridesAnnotations = ({ object }: Entry): boolean =>
    object.annotations[OVERRIDES]?.includes(ENO_PREFIX) ?? false;
  if (!hasDefaults && !entries.some(overridesAnnotations)) return contents;

  const deletion = isTeardown ? formatTimestamp(requests.clients.clock.now()) : null;
  // A refused read is reported later, by the write or deletion that gets the same error.
  const read = (object: KubeObject): Promise<LiveObject | undefined> =>
    requests.get(affectedObjectOf(object)).catch(fallbackOn([403], undefined));
  const annotated = async (entry: Entry): Promise<Entry> => {
    const { object } = entry;
    const { annotations } = overridesAnnotations(entry)
      ? withOverrides(object, await read(object), composition, deletion)
      : object;
    const own = Object.entries(object.annotations).filter(([key]) => !INHERITED.includes(key));
    const inherited = Object.entries({ ...defaults, ...annotations }).filter(([key]) => INHERITED.includes(key));
    return { ...entry, object: { ...object, annotations: Object.fromEntries([...own, ...inherited]) } };
  };
  return { ...contents, entries: await Promise.all(entries.map(annotated)) };
}
