import { authoredMetadata, dropWhole, type Conversion, type Converter } from '../../controller-runtime/converter.ts';
import { isRecord, recordAt, toJsonText, type Json, type JsonObject } from '../../model/json.ts';
import type { Manifest } from '../../model/object.ts';
import { mnnvlGroupKey } from '../model/compute-domains.ts';
import { GROVE_API, GROVE_GROUP, MANAGED_BY, OUR_API } from '../model/labels.ts';
import { BINDING } from '../model/topology.ts';
import { unreadFields } from './unread-fields.ts';

const RENAMED = new Map<string, string>([
  ...Object.entries(GROVE_API.labels).map(
    ([key, label]) => [label, OUR_API.labels[key as keyof typeof OUR_API.labels]] as const,
  ),
  [GROVE_API.volcanoQueue, OUR_API.volcanoQueue],
  [mnnvlGroupKey(GROVE_API), mnnvlGroupKey(OUR_API)],
]);
const SCALABLE = /^PodClique(Set|ScalingGroup)?$/;

export const GROVE: Converter = {
  handover:
    "Tideway makes new pods, and takes over none of Grove's. Both use the same names, so delete each " +
    'podcliqueset.grove.io before you apply its successor, or apply that in another namespace or under another name. ' +
    'To keep the pods running, leave the sets as they are and run the controller with --serve-grove.',
  convert(manifest): Conversion | undefined {
    const { group, kind, body } = manifest;
    if (group === GROVE_GROUP && (kind === 'PodCliqueSet' || kind === BINDING)) return regroup(manifest);
    if (group === GROVE_GROUP || group === `scheduler.${GROVE_GROUP}`) {
      const isChild = SCALABLE.test(kind) || kind === 'PodGang';
      return dropWhole(isChild ? 'it follows from its PodCliqueSet' : 'it is not supported');
    }
    // A Service that selects Grove's pods, or an autoscaler of its set, would otherwise point at nothing.
    const spec = body.spec === undefined ? undefined : renamed(body.spec);
    return toJsonText(spec) === toJsonText(body.spec) ? undefined : { objects: [{ ...body, spec }], dropped: [] };
  },
};

function regroup(manifest: Manifest): Conversion {
  const { kind, body } = manifest;
  const metadata = authoredMetadata(manifest);
  const set = renamed({ apiVersion: OUR_API.apiVersion, kind, metadata, spec: body.spec }) as JsonObject;
  const paths = unreadFields(set);
  for (const path of paths) delete (recordAt(set, ...path.slice(0, -1)) as JsonObject)[path.at(-1)!];
  return { objects: [set], dropped: paths.map((path) => ({ path, because: 'it is not supported' })) };
}

/**
 * Copies a value, replacing Grove's labels and kinds with ours in selectors, affinities, downward-API paths and scale
 * targets.
 */
function renamed(value: Json): Json {
  if (Array.isArray(value)) return value.map(renamed);
  if (typeof value === 'string') {
    const [, label = ''] = /^metadata\.labels\['(.*)'\]$/.exec(value) ?? [];
    return RENAMED.has(label) ? `metadata.labels['${RENAMED.get(label)}']` : (RENAMED.get(value) ?? value);
  }
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).flatMap(([key, item]) =>
    item === undefined ? [] : [[RENAMED.get(key) ?? key, renamed(item)]],
  );
  const copy = Object.fromEntries(entries) as JsonObject;
  if (copy[MANAGED_BY] === GROVE_API.managedBy[MANAGED_BY]) Object.assign(copy, OUR_API.managedBy);
  if (copy.apiVersion === GROVE_API.apiVersion && typeof copy.kind === 'string' && SCALABLE.test(copy.kind))
    copy.apiVersion = OUR_API.apiVersion;
  return copy;
}
