import { isRecord, textAt, type Json, type JsonObject } from '../../model/json.ts';
import type { LiveObject } from '../live-object.ts';
import { containerStatusesOf } from '../pods.ts';
import type { Masker } from './mask.ts';

const MESSAGE_FIELDS = /(messages?|msg|description|errors?)$/i;
const WITHHELD = '[not shown, since a Secret of the pod could not be read to mask it]';

/**
 * The object with the messages of its status masked, so that whatever quotes or shortens them is safe. Where
 * `knowsAllSecrets` is false, what a container wrote as its termination message is left out. With nothing to mask, it
 * returns `live` itself.
 */
export function withMaskedStatus(live: LiveObject, mask: Masker, knowsAllSecrets = true): LiveObject {
  let isChanged = false;
  const masked = (value: Json | undefined, field: string, parent: string): Json | undefined => {
    if (typeof value === 'string') {
      if (!MESSAGE_FIELDS.test(field) || value === '') return value;
      const shown = parent === 'terminated' && !knowsAllSecrets ? WITHHELD : mask(value);
      isChanged ||= shown !== value;
      return shown;
    }
    if (Array.isArray(value)) return value.map((item) => masked(item, field, parent)!);
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, masked(inner, key, field)]));
  };
  const status = masked(live.status, 'status', '') as JsonObject;
  return isChanged ? { ...live, status } : live;
}

/** Whether a pod's status quotes a container or its runtime, which have seen the pod's Secrets. */
export function quotesContainer(pod: LiveObject): boolean {
  return containerStatusesOf(pod).some(
    (status) =>
      textAt(status, 'state', 'terminated', 'message') ||
      /^(CreateContainerError|RunContainerError|\w+HookError)$/.test(
        textAt(status, 'state', 'waiting', 'reason') ?? '',
      ),
  );
}
