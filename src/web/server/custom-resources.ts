// Reads Compositions and PodCliqueSets, which both report through a Ready condition.
import { OUR_GROUP } from '../../cliques/model/labels.ts';
import type { ResourceType } from '../../cluster/port.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import { conditionOf } from '../../kube/conditions.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { textAt } from '../../model/json.ts';
import type { StackId } from '../../model/stack.ts';
import type { Report } from '../data/page-data.ts';
import type { Watched } from './feed.ts';

/** Returns `undefined` on a cluster that lacks the CRD. */
export function resolveOwnKind(site: Clients, kind: string): Promise<ResourceType | undefined> {
  return new Requests(site).send((cluster) => cluster.resolve({ group: OUR_GROUP, kind }));
}

export async function readOwnResource(
  site: Clients,
  kind: string,
  id: StackId,
): Promise<{ live?: LiveObject; watched: Watched[] }> {
  const type = await resolveOwnKind(site, kind);
  if (!type) return { watched: [] };
  const live = await new Requests(site).send((cluster) => cluster.get({ type, ...id }));
  const collection = { type, namespace: id.namespace, fields: { 'metadata.name': id.name } };
  return { live, watched: [{ cluster: site.cluster, collection }] };
}

export function verdictOfResource(live: LiveObject): Report['verdict'] {
  const ready = conditionOf(live, 'Ready');
  const sentence = ready?.detail ?? 'no controller has reported on it yet';
  if (live.metadata.deletionTimestamp) return { word: 'Deleting', tone: 'busy', sentence };
  if (!ready) return { word: 'Pending', tone: 'busy', sentence };
  if (ready.isTrue) return { word: 'Ready', tone: 'good', sentence };
  const hasFailed = ready.reason === 'Invalid' || textAt(live, 'status', 'simplified', 'error') !== undefined;
  return { word: ready.reason || 'NotReady', tone: hasFailed ? 'bad' : 'warn', sentence };
}
