import { diagnose, type Diagnosis } from '../diagnose/diagnose.ts';
import { CachedReader } from '../diagnose/live/cached-reader.ts';
import type { Masker } from '../kube/secrets/mask.ts';
import { maskedThroughout, maskerOf, sentenceMaskerOf } from '../kube/secrets/maskers.ts';
import type { JsonObject } from '../model/json.ts';
import { identityIn, type Identity } from '../model/object.ts';
import type { StackId } from '../model/stack.ts';
import { owningStackIdOf } from '../revision/ownership.ts';
import type { Clients } from './clients/clients.ts';
import { Requests } from './clients/requests.ts';
import { readLedger } from './ledger/read-ledger.ts';

/** A pod is owned by a ReplicaSet, a Deployment and perhaps a custom resource or two. */
const MOST_OWNERS = 5;

/** Diagnoses any live object. If it or one of its owners belongs to a stack, that stack's Secrets are masked too. */
export async function diagnoseObject(clients: Clients, target: Identity): Promise<Diagnosis> {
  const id = await stackOf(new CachedReader(clients), target);
  // Without the right to read the ledger the diagnosis is unmasked, but it quotes only what the account can read
  // anyway.
  const ledger = id && (await readLedger(new Requests(clients), id).catch(() => undefined));
  const objects = ledger?.revision.entries.map(({ object }) => object) ?? [];
  const secrets = objects.filter(({ type }) => type === 'Secret').map(({ body }) => body);
  const names = new Set([target.name, target.namespace, ...objects.map(({ name }) => name)]);
  const maskerWith = (more: readonly JsonObject[]): Masker => maskerOf([...secrets, ...more], names);
  return maskedThroughout(await diagnose({ ...clients, maskerWith }, target), sentenceMaskerOf(secrets, names));
}

async function stackOf(reader: CachedReader, target: Identity, depth = 0): Promise<StackId | undefined> {
  const live = (await reader.find(target))?.live;
  const [id, owner] = [live && owningStackIdOf(live), live?.metadata.ownerReferences?.[0]];
  if (id || !owner || depth === MOST_OWNERS) return id;
  return stackOf(reader, identityIn(owner, target), depth + 1);
}
