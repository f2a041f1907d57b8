import { OUR_GROUP } from '../../cliques/model/labels.ts';
import type { ResourceType } from '../../cluster/port.ts';
import type { Clients } from '../../engine/clients/clients.ts';
import { Requests } from '../../engine/clients/requests.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import type { StackId } from '../../model/stack.ts';
import type { Reading } from './feed.ts';
import type { Watched } from './shared-watches.ts';
import type { UiClients } from './stack-report.ts';

/** Returns `undefined` on a cluster that lacks the CRD. */
export function resolveOwnKind(clients: Clients, kind: string): Promise<ResourceType | undefined> {
  return new Requests(clients).send((cluster) => cluster.resolve({ group: OUR_GROUP, kind }));
}

export async function readOwnResource(clients: UiClients, kind: string, id: StackId): Promise<Reading<LiveObject>> {
  const type = await resolveOwnKind(clients, kind);
  if (!type) return { watched: [] };
  const value = await new Requests(clients).send((cluster) => cluster.get({ type, ...id }));
  const concerns: Watched['concerns'] = ({ namespace, name }) => namespace === id.namespace && name === id.name;
  return { value, watched: [{ cluster: clients.cluster, collection: { type, namespace: clients.scope }, concerns }] };
}
