// Says which device a pod lacks. The scheduler says only that it cannot allocate all claims.
import { compile, compileErrorOf } from '../../cel/expression.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { groupBy, pushTo } from '../../model/collections.ts';
import { listAt, numberAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../model/json.ts';
import { nameOf } from '../../model/object.ts';
import { until, type StuckCause } from '../causes/cause.ts';
import { inspect, safeRepair } from '../causes/repairs.ts';
import type { CachedReader } from '../live/cached-reader.ts';
import { isPresent, isTerminating, type ExistingObject } from '../live/observed-object.ts';

const CLAIM = 'ResourceClaim.resource.k8s.io';
const HELD = 'cannot be scheduled';
/** The API server's limit on a claim's `status.reservedFor`. */
const MOST_CONSUMERS = 256;

interface Device {
  readonly id: string;
  /** Absent if several nodes can reach it. */
  readonly node?: string;
  /** What a selector sees as `device`. */
  readonly subject: JsonObject;
}

/**
 * Explains an unschedulable pod by its claims. `lacking` is known to keep it pending. `remarks` name the claims that
 * may, for the scheduler's own message.
 */
export async function claimCauses(
  pod: ExistingObject,
  reader: CachedReader,
): Promise<{ lacking: StuckCause[]; remarks: string[] }> {
  const names = [...listAt(pod.live, 'spec', 'resourceClaims'), ...listAt(pod.live, 'status', 'resourceClaimStatuses')];
  const [lacking, remarks]: [StuckCause[], string[]] = [[], []];
  for (const name of names.flatMap((one) => textAt(one, 'resourceClaimName') ?? [])) {
    const claim = await reader.get(CLAIM, name, pod.namespace);
    if (!isPresent(claim)) continue;
    const allocation = valueAt(claim.live, 'status', 'allocation');
    const node = textAt(allocation, 'nodeSelector', 'nodeSelectorTerms', 0, 'matchFields', 0, 'values', 0);
    const say = (text: string): number =>
      lacking.push({ text: `${HELD}: ${nameOf(claim)} ${text}`, repairs: [inspect(claim)] });
    if (isTerminating(claim)) say('is being deleted');
    else if (listAt(claim.live, 'status', 'reservedFor').length >= MOST_CONSUMERS)
      say(`is used by ${MOST_CONSUMERS} pods, which is the most that a claim can have`);
    else if (node) remarks.push(`${nameOf(claim)} has its devices on node ${node}, so the pod can run only there.`);
    else if (!allocation) {
      for (const request of listAt(claim.live, 'spec', 'devices', 'requests')) {
        const options = valueAt(request, 'exactly')
          ? [recordAt(request, 'exactly')]
          : listAt(request, 'firstAvailable');
        const causes = await Promise.all(options.map((option) => shortageOf(claim, option, reader)));
        if (causes.every((cause) => cause !== undefined)) lacking.push(...causes);
        else remarks.push(`${nameOf(claim)} has yet to get its ${options.map(wanted).join(' or ')}.`);
      }
    }
  }
  return { lacking, remarks };
}

const countOf = (request: Json): number => numberAt(request, 'count') ?? 1;

function wanted(request: Json): string {
  return `${countOf(request)} device${countOf(request) === 1 ? '' : 's'} of class ${textAt(request, 'deviceClassName')}`;
}

/** Returns a cause if no node has enough free devices for a request, and none if that is not so or cannot be known. */
async function shortageOf(claim: ExistingObject, request: Json, reader: CachedReader): Promise<StuckCause | undefined> {
  const deviceClass = await reader.get('DeviceClass.resource.k8s.io', textAt(request, 'deviceClassName'));
  if (!deviceClass) return undefined;
  if (!isPresent(deviceClass))
    return until(
      HELD,
      { object: deviceClass, state: 'exists' },
      { because: `${nameOf(claim)} needs ${wanted(request)}.` },
    );
  const [slices, claims] = await Promise.all([reader.list('ResourceSlice.resource.k8s.io'), reader.list(CLAIM)]);
  const selectors = [...listAt(deviceClass.live, 'spec', 'selectors'), ...listAt(request, 'selectors')];
  const matching = slices && selected(devicesIn(slices.map(({ live }) => live)), selectors);
  if (!matching || (!claims && matching.length > 0)) return undefined;

  const results = (claims ?? []).flatMap(({ live }) => listAt(live, 'status', 'allocation', 'devices', 'results'));
  const isExclusive = (use: Json): boolean => !valueAt(use, 'adminAccess') && !valueAt(use, 'shareID');
  const taken = new Set(
    results.filter(isExclusive).map((use) => ['driver', 'pool', 'device'].map((key) => textAt(use, key)).join('/')),
  );
  const free = matching.filter(({ id }) => !taken.has(id) || valueAt(request, 'adminAccess') === true);
  const local = groupBy(
    free.filter(({ node }) => node),
    ({ node }) => node,
  );
  const most =
    free.filter(({ node }) => !node).length + Math.max(0, ...[...local.values()].map(({ length }) => length));
  if (most >= countOf(request)) return undefined;
  const supply =
    matching.length === 0
      ? 'no ResourceSlice has one that matches'
      : `${free.length} of ${matching.length} are free${most < free.length ? `, at most ${most} on one node` : ''}`;
  const help =
    matching.length === 0
      ? 'Check that the driver runs, and the selectors of the request and its class.'
      : 'Add a node with such devices, free some, or ask for fewer.';
  // An autoscaler may yet add a node.
  return {
    text: `${HELD}: ${nameOf(claim)} needs ${wanted(request)}, and ${supply}`,
    repairs: [safeRepair(help)],
    severity: 'warning',
  };
}

/** Returns nothing if a selector cannot be evaluated here, as one that compares quantities or versions cannot. */
function selected(devices: readonly Device[], selectors: readonly Json[]): readonly Device[] | undefined {
  let left = devices;
  for (const selector of left.length > 0 ? selectors : []) {
    const source = textAt(selector, 'cel', 'expression') ?? '';
    if (compileErrorOf(source, ['device'])) return undefined;
    const results = left.map(({ subject }) => compile(source, ['device']).evaluate({ device: subject }));
    if (results.some((result) => 'error' in result)) return undefined;
    left = left.filter((_, index) => (results[index] as { value: unknown }).value === true);
  }
  return left;
}

/** Lists the devices of each pool's latest generation. */
function devicesIn(slices: readonly LiveObject[]): Device[] {
  const poolOf = (slice: Json): string => `${textAt(slice, 'spec', 'driver')}/${textAt(slice, 'spec', 'pool', 'name')}`;
  const generationOf = (slice: Json): number => numberAt(slice, 'spec', 'pool', 'generation') ?? 0;
  return [...groupBy(slices, poolOf)].flatMap(([pool, parts]) => {
    const latest = Math.max(...parts.map(generationOf));
    return parts
      .filter((slice) => generationOf(slice) === latest)
      .flatMap((slice) =>
        listAt(slice, 'spec', 'devices').map((device) => ({
          id: `${pool}/${textAt(device, 'name')}`,
          node: textAt(slice, 'spec', 'nodeName') ?? textAt(device, 'nodeName'),
          subject: subjectOf(textAt(slice, 'spec', 'driver') ?? '', device),
        })),
      );
  });
}

function subjectOf(driver: string, device: Json): JsonObject {
  const domains = new Map<string, [string, Json][]>();
  for (const [key, attribute] of Object.entries(recordAt(device, 'attributes'))) {
    const [name = '', domain = driver] = key.split('/').reverse();
    const { string, int, bool } = recordAt(attribute);
    pushTo(domains, domain, [name, string ?? int ?? bool ?? null]);
  }
  const attributes = [...domains].map(([domain, entries]) => [domain, Object.fromEntries(entries)] as const);
  return { driver, attributes: Object.fromEntries(attributes) };
}
