import { hasStatus, type Address } from '../../cluster/port.ts';
import { isOverQuota } from '../../cluster/retry.ts';
import { knownType } from '../../controller-runtime/resource-types.ts';
import type { LiveObject } from '../../kube/live-object.ts';
import { textAt, type JsonObject } from '../../model/json.ts';
import type { StackId } from '../../model/stack.ts';
import { digestOf } from '../../revision/digest.ts';
import { stackLabelOf } from '../../revision/ownership.ts';
import type { Requests } from '../clients/requests.ts';

/** Every Secret and Lease of a ledger has this label. Its value is that of the stack's label. */
export const LEDGER_LABEL = 'tideway.dev/ledger';
export const HEAD_TYPE = 'tideway.dev/ledger-head';
/** The part that keeps the last record of a Helm release that was taken over. */
export const HELM_COPY = 'helm';
const SLICE_TYPE = 'tideway.dev/ledger-slice';
const LONGEST_PLAIN_NAME = 180;

export const SECRETS = knownType('v1', 'Secret');

export type LedgerData = Readonly<Record<string, Buffer | null>>;

/** The part comes before the stack's name, so that one stack's Secret names cannot collide with another's. */
export function ledgerName({ name }: StackId, part: string): string {
  return `tideway.${part}.${name.length > LONGEST_PLAIN_NAME ? digestOf(name) : name}`;
}

export function bytesIn(secret: LiveObject | undefined, key: string): Buffer | undefined {
  const text = textAt(secret, 'data', key);
  return text === undefined ? undefined : Buffer.from(text, 'base64');
}

export function noRoomForLedger({ name, namespace }: StackId, cause: Error): Error {
  const remedy = `Raise the quota on Secrets in namespace ${namespace}, or delete a Secret that is not needed`;
  return new Error(
    `The ledger of ${name} needs one more Secret, so no object was changed. ${remedy}. (${cause.message})`,
    { cause },
  );
}

export class SecretStore {
  readonly #requests: Requests;
  readonly #id: StackId;

  constructor(requests: Requests, id: StackId) {
    this.#requests = requests;
    this.#id = id;
  }

  get(part: string): Promise<LiveObject | undefined> {
    return this.#requests.send((cluster) => cluster.get(this.#addressOf(part)));
  }

  async putSlice(part: string, bytes: Buffer): Promise<void> {
    const body = this.#bodyOf(part, SLICE_TYPE, { slice: bytes });
    await this.#requests.send((cluster) => cluster.apply(this.#addressOf(part), body, { force: true }));
  }

  /** Writes the head if it is still at `version`, or still absent. Keys that are left out stay as they are. */
  async putHead(data: LedgerData, version: string | undefined): Promise<string> {
    const address = this.#addressOf('head');
    const body = this.#bodyOf('head', HEAD_TYPE, data);
    try {
      const secret = await this.#requests.send((cluster) =>
        version === undefined
          ? cluster.create(address, body)
          : cluster.patch(address, { metadata: { resourceVersion: version }, data: encoded(data) }),
      );
      return secret.metadata.resourceVersion;
    } catch (error) {
      if (isOverQuota(error)) throw noRoomForLedger(this.#id, error);
      if (!hasStatus(error, 409)) throw error;
      // The conflict may be with our own first attempt, whose response was lost.
      const secret = await this.get('head');
      const isOurs = Object.entries(encoded(data)).every(
        ([key, text]) => (textAt(secret, 'data', key) ?? null) === text,
      );
      if (secret && isOurs) return secret.metadata.resourceVersion;
      throw new Error(`Something else changed the ledger of ${this.#id.name} during this run.`, { cause: error });
    }
  }

  async list(): Promise<LiveObject[]> {
    const labels = { [LEDGER_LABEL]: stackLabelOf(this.#id) };
    const collection = { type: SECRETS, namespace: this.#id.namespace, labels };
    return (await this.#requests.send((cluster) => cluster.list({ ...collection, metadataOnly: true }))).items;
  }

  /** Deletes every Secret but those of the given parts. */
  async sweep(parts: readonly string[]): Promise<void> {
    const kept = new Set(parts.map((part) => ledgerName(this.#id, part)));
    await this.#removeEach((await this.list()).filter(({ metadata }) => !kept.has(metadata.name)));
  }

  /** Deletes the head and then the rest, as they were before `confirm` was called. That may throw to keep them. */
  async removeAll(confirm?: () => Promise<void>): Promise<void> {
    const [head, all] = await Promise.all([this.get('head'), this.list()]);
    await confirm?.();
    if (head) {
      const { uid, resourceVersion } = head.metadata;
      await this.#requests.send((cluster) => cluster.delete(this.#addressOf('head'), { uid, resourceVersion }));
    }
    await this.#removeEach(all.filter(({ metadata }) => metadata.name !== head?.metadata.name));
  }

  async remove(part: string): Promise<void> {
    await this.#requests.send((cluster) => cluster.delete(this.#addressOf(part)));
  }

  async #removeEach(secrets: readonly LiveObject[]): Promise<void> {
    const collection = { type: SECRETS, namespace: this.#id.namespace };
    await Promise.all(
      secrets.map(({ metadata: { name, uid } }) =>
        this.#requests.send((cluster) => cluster.delete({ ...collection, name }, { uid })),
      ),
    );
  }

  #addressOf(part: string): Address {
    return { type: SECRETS, namespace: this.#id.namespace, name: ledgerName(this.#id, part) };
  }

  #bodyOf(part: string, type: string, data: LedgerData): JsonObject {
    const { namespace, name } = this.#addressOf(part);
    const metadata = { namespace, name, labels: { [LEDGER_LABEL]: stackLabelOf(this.#id) } };
    const present = Object.fromEntries(Object.entries(data).filter(([, bytes]) => bytes));
    return { apiVersion: 'v1', kind: 'Secret', type, metadata, data: encoded(present) };
  }
}

function encoded(data: LedgerData): Record<string, string | null> {
  return Object.fromEntries(Object.entries(data).map(([key, bytes]) => [key, bytes?.toString('base64') ?? null]));
}
