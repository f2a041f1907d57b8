import type { Requests } from '../engine/requests.ts';
import { cached } from '../model/collections.ts';
import type { JsonObject } from '../model/json.ts';

const PLURALS = { Secret: 'secrets', ConfigMap: 'configmaps' };

/** Reads the Secrets and ConfigMaps that a source refers to. Each is read once, so that all renders see the same. */
export class ReferenceReader {
  /** The Secrets that were read, whose values must be masked. */
  readonly secrets: JsonObject[] = [];
  readonly #requests: Requests;
  readonly #answers = new Map<string, Promise<JsonObject | undefined>>();

  constructor(requests: Requests) {
    this.#requests = requests;
  }

  readonly read = (kind: keyof typeof PLURALS, namespace: string, name: string): Promise<JsonObject | undefined> =>
    cached(this.#answers, `${kind}/${namespace}/${name}`, async () => {
      const type = { group: '', version: 'v1', kind, plural: PLURALS[kind], namespaced: true, verbs: [] };
      // In the controller, the objects' cluster is reached as the tenant and the ledger's is not.
      const live = await this.#requests.send(({ cluster }) => cluster.get({ type, namespace, name }), { about: {} });
      if (live && kind === 'Secret') this.secrets.push(live);
      return live;
    });
}
