import { quotesContainer, withMaskedStatus } from '../../kube/secrets/mask-status.ts';
import type { Masker } from '../../kube/secrets/mask.ts';
import { maskerOf } from '../../kube/secrets/maskers.ts';
import { secretsNamedIn } from '../../kube/secrets/values.ts';
import { cached } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { ExistingObject } from './observed-object.ts';

/** Gives null for a Secret that does not exist, and `undefined` for one that cannot be read. */
type ReadSecret = (namespace: string, name: string) => Promise<JsonObject | null | undefined>;

/** Makes a masker for these Secrets and for all others that the caller knows. */
export type MaskerWith = (secrets: readonly JsonObject[]) => Masker;

interface PodMasker {
  readonly mask: Masker;
  readonly knowsAllSecrets: boolean;
}

/** Masks secret values in the cluster's messages as they are read, before they are shortened or quoted. */
export class Masking {
  /** Masks the Secrets that the caller knows. */
  readonly mask: Masker;
  readonly #maskerWith: MaskerWith;
  readonly #readSecret: ReadSecret;
  readonly #pods = new Map<string, Promise<PodMasker>>();

  constructor(readSecret: ReadSecret, maskerWith: MaskerWith = maskerOf) {
    this.mask = maskerWith([]);
    this.#maskerWith = maskerWith;
    this.#readSecret = readSecret;
  }

  /** Masks an object's status. A pod's Secrets are read only if its status quotes a container's output. */
  async masked(object: ExistingObject): Promise<ExistingObject> {
    const own = object.type === 'Pod' && quotesContainer(object.live) ? await this.ofPod(object) : undefined;
    return { ...object, live: withMaskedStatus(object.live, own?.mask ?? this.mask, own?.knowsAllSecrets) };
  }

  /** Returns a masker that also covers the Secrets that a pod refers to. Pods with the same Secrets share the reads. */
  ofPod({ namespace, live }: ExistingObject): Promise<PodMasker> {
    const names = secretsNamedIn(live.spec);
    return cached(this.#pods, [namespace, ...names].join('/'), async () => {
      const reads = await Promise.all(names.map((name) => this.#readSecret(namespace, name)));
      const secrets = reads.flatMap((secret) => (secret ? [secret] : []));
      const mask = secrets.length > 0 ? this.#maskerWith(secrets) : this.mask;
      return { mask, knowsAllSecrets: !reads.includes(undefined) };
    });
  }
}

const LONGEST_QUOTE = 600;
/** Matches where an error of kubectl or the API server begins to print the body of a Secret. */
const SECRET_BODY =
  /\b(?:data|stringData)(?:\\*"?\s*:\s*(?:\{|map\[)|[[.]\S+: (?:Invalid value|expected))|error found in #\d+ byte/;

/** Truncates a message from the cluster if it is long, or where it may go on to print a Secret's values. */
export function quoted(message: string): string {
  const head = message.slice(0, LONGEST_QUOTE).trim();
  const body = head.search(SECRET_BODY);
  if (body >= 0) return `${head.slice(0, body)}[the rest may hold secret values]`;
  return message.length > LONGEST_QUOTE ? `${head}…` : head;
}
