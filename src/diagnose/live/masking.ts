import { quotesContainer, withMaskedStatus } from '../../kube/secrets/mask-status.ts';
import { maskerOfValues, secretValuesOf, type Masker } from '../../kube/secrets/mask.ts';
import { secretsNamedIn } from '../../kube/secrets/values.ts';
import { cached } from '../../model/collections.ts';
import type { JsonObject } from '../../model/json.ts';
import type { Present } from './observed-object.ts';

/** Gives null for a Secret that does not exist, and `undefined` for one that cannot be read. */
export type ReadSecret = (namespace: string, name: string) => Promise<JsonObject | null | undefined>;

/** Makes a masker for these Secrets and for all others that the caller knows. */
export type MaskerWith = (secrets: readonly JsonObject[]) => Masker;

interface PodMasker {
  readonly mask: Masker;
  readonly knowsAllSecrets: boolean;
}

/** Masks the cluster's messages as a diagnosis reads them, before they are shortened or put in a sentence. */
export class Masking {
  /** For the Secrets that the caller knows. */
  readonly mask: Masker;
  readonly #maskerWith: MaskerWith;
  readonly #readSecret: ReadSecret;
  readonly #pods = new Map<string, Promise<PodMasker>>();

  constructor(
    readSecret: ReadSecret,
    maskerWith: MaskerWith = (secrets) => maskerOfValues(secrets.flatMap(secretValuesOf)),
  ) {
    this.mask = maskerWith([]);
    this.#maskerWith = maskerWith;
    this.#readSecret = readSecret;
  }

  /** The object with its status masked. A pod's Secrets are read only if its status quotes a container. */
  async masked(object: Present): Promise<Present> {
    const own = object.type === 'Pod' && quotesContainer(object.live) ? await this.ofPod(object) : undefined;
    return { ...object, live: withMaskedStatus(object.live, own?.mask ?? this.mask, own?.knowsAllSecrets) };
  }

  /** Also masks the Secrets that a pod takes. Pods that take the same ones share the reads. */
  ofPod({ namespace, live }: Present): Promise<PodMasker> {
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
/** Where a message begins to print the body of a Secret, as errors of kubectl and of the API server do. */
const SECRET_BODY =
  /\b(?:data|stringData)(?:\\*"?\s*:\s*(?:\{|map\[)|[[.]\S+: (?:Invalid value|expected))|error found in #\d+ byte/;

/** A message from the cluster, cut short where it is long or may go on to a Secret's values. */
export function quoted(message: string): string {
  const head = message.slice(0, LONGEST_QUOTE).trim();
  const body = head.search(SECRET_BODY);
  if (body >= 0) return `${head.slice(0, body)}[the rest may hold secret values]`;
  return message.length > LONGEST_QUOTE ? `${head}…` : head;
}
